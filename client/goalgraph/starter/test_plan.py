from collections.abc import Iterator
from pathlib import Path

import pytest
from shop_plans import refund_order

from goalgraph import Client, GoalWaiting
from goalgraph.testing import Stack

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def client() -> Iterator[Client]:
    """That of a small real service, with these tools."""
    with Stack(HERE / "goalgraph.toml", roles=["billing"]) as stack:
        yield stack.client


def test_a_refund_waits_for_a_person(client: Client) -> None:
    goal = client.submit(plan=refund_order)
    with pytest.raises(GoalWaiting):
        goal.wait()
    [request] = client.requests(goal.id)
    client.approve(request.id)
    assert goal.wait().result == "refunded 4200 cents of A17"


def test_a_free_order_is_not_refunded(client: Client) -> None:
    assert client.submit(plan=refund_order, inputs={"order": "B23"}).wait().effects == []
