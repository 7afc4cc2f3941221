"""Values that used to pass, or to be compared, as something that they are not."""

import pytest

from goalgraph import InvalidInput
from goalgraph_shared.plans import formats
from goalgraph_shared.plans.expressions import evaluate_condition
from goalgraph_shared.plans.schemas import mismatches


@pytest.mark.parametrize("name", formats._FORMATS)
def test_each_format_takes_its_example_and_names_it_to_whoever_misses(name):
    example = formats.example_of(name)
    assert not mismatches(example, {"format": name})
    [problem] = mismatches("March 3, 2027", {"anyOf": [{"type": "string", "format": name}, {"type": "null"}]})
    assert repr(example) in problem.message


@pytest.mark.parametrize(
    ("name", "text", "fits"),
    [
        ("date", "2027-02-30", False),
        ("date", "1700006400", False),
        ("date-time", "2027-03-03T10:00:00", True),
        ("time", "25:00", False),
        ("email", "ada.b+x@mail.example.org", True),
        ("email", "ada@example", False),
        ("regex", "(", False),
        ("phone", "anything", True),
    ],
)
def test_a_format_is_read_as_its_type_would_read_it(name, text, fits):
    assert (not mismatches(text, {"format": name})) == fits


def test_multiples_are_those_of_the_numbers_as_written():
    cents = {"multipleOf": 0.01}
    assert not any(mismatches(number, cents) for number in (19.99, 0.07, -4.35, 12, 1e300, "text", True))
    assert mismatches(19.995, cents)


VALUES = {"a": {"amount": "90.50", "paid": "100.00", "same": "90.5", "all": ["1.5"], "id": "123", "word": "a == 1"}}


@pytest.mark.parametrize(
    "expression",
    [
        "a.amount == 90.5",
        "!(90.5 != a.amount)",
        "a.amount in [1, 90.5]",
        "a.amount > a.paid",
        "a.amount == a.same",
        "size(a.id) > 0 && a.all.exists(x, x == 1.5) ? true : false",
        "a.word == 'a == 1' && {'k': a.amount}['k'] == 90.5 // ( in",
    ],
)
def test_a_decimal_is_never_silently_compared_as_text(expression):
    with pytest.raises(InvalidInput, match=r"put double\(\) round it"):
        evaluate_condition(expression, VALUES)


@pytest.mark.parametrize(
    "expression",
    [
        "double(a.amount) == 90.5 && double(a.amount) < double(a.paid)",
        "a.id == '123' && a.id != '45' && a.id in ['9', '123'] && a.id != null",
        "type(a.id) == string && 'id' in a && a.word != 1",
    ],
)
def test_text_is_still_compared_with_text(expression):
    assert evaluate_condition(expression, VALUES)
