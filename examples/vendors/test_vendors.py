"""The model here is scripted: its first letter is turned down, and its second accepted."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from vendor_plans import onboard_vendors

from goalgraph import Goal, GoalFailed, GoalWaiting
from goalgraph.testing import Stack, finish


@pytest.fixture(scope="module")
def stack() -> Iterator[Stack]:
    with Stack(Path(__file__).with_name("goalgraph.toml"), roles=["purchasing", "writer", "reviewer"]) as stack:
        stack.model.on_task("Write a short letter", finish("Welcome."))
        stack.model.on_task("What to change: Name the terms.", finish("Welcome. Here are your terms."))
        stack.model.on_task("Does this letter", finish({"is_accepted": False, "feedback": "Name the terms."}))
        stack.model.on_task("days to pay? Welcome. Here", finish({"is_accepted": True, "feedback": ""}))
        yield stack


def waiting_goal(stack: Stack) -> Goal[list[str]]:
    goal = stack.client.submit(plan=onboard_vendors, inputs={"names": ["Acme", "Birch"]})
    with pytest.raises(GoalWaiting):
        goal.wait()
    return goal


def accounts(stack: Stack) -> set[Path]:
    return set(stack.folder.glob("accounts/*"))


def test_revised_letters_go_out_once_they_are_approved(stack: Stack) -> None:
    goal = waiting_goal(stack)
    [request] = stack.client.requests(goal.id)
    assert [letter["text"] for letter in request.detail["args"]["letters"]] == ["Welcome. Here are your terms."] * 2
    stack.client.approve(request.id)
    assert goal.wait().result == ["sales@acme.example", "hello@birch.example"]


def test_the_accounts_are_closed_again_if_the_letters_are_rejected(stack: Stack) -> None:
    before = accounts(stack)
    goal = waiting_goal(stack)
    assert len(accounts(stack) - before) == 2
    [request] = stack.client.requests(goal.id)
    stack.client.reject(request.id)
    with pytest.raises(GoalFailed):
        goal.wait()
    assert accounts(stack) == before
