import pytest

from goalgraph import InvalidInput
from goalgraph_workers.tools.known_values import KnownValues

PARAMETERS = {"properties": {"days": {"default": 30}, "plan": {"enum": ["tier_2"]}}}


def require(args):
    grounds = KnownValues()
    grounds.add("Refund $1,250.50 of order A17 to ann@example.com, and 7,5 kg.", {"balance": -40, "ids": ["inv-2041"]})
    grounds.require(args, PARAMETERS)


@pytest.mark.parametrize(
    "value",
    [1250.5, "1250.50", 7.5, -40, 30, "tier_2", "a17", ["INV-2041"], "ann@example.com", "Sorry about A17.", True],
)
def test_a_value_that_was_given_passes_however_it_is_spelled(value):
    assert require({"value": value}) is None


@pytest.mark.parametrize("value", [125050, 250, 17, -7.5, "A1", "A170", "bob@example.com", {"cents": 9}, "We owe 99."])
def test_a_value_that_stands_nowhere_is_refused(value):
    with pytest.raises(InvalidInput, match="stands nowhere"):
        require({"value": value})
