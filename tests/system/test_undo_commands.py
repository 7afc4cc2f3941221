"""What a person can do about undoing, and is told of it."""

import json
import zipfile
from uuid import uuid4

import pytest

from goalgraph import ApiError
from tests.support import echo_task, eventually, tool_task


def booking(room):
    return [tool_task("a", "book", args={"room": room}), echo_task("b", needs=["a"], approval=True)]


def states(goal):
    return goal.state, [each.state for each in goal.effects]


def test_cancel_undoes_and_status_why_and_the_export_say_what_still_stands(service, tmp_path):
    goal = service.run(tool_task("paid", "refund", args={"cents": 5}), *booking("a"))
    cancelled = service.run_command("cancel", goal.id)
    assert cancelled.stdout == f"{goal.id} cancelled\n"
    watched = service.run_command("watch", goal.id).stderr
    assert "its call of book was undone" in watched
    for text in (cancelled.stderr, watched, *(service.run_command(each, goal.id).stdout for each in ("status", "why"))):
        assert "by a: undone" in text and "by paid: done (still stands)" in text
    service.client.export(goal.id, tmp_path / "goal.zip")
    with zipfile.ZipFile(tmp_path / "goal.zip") as archive:
        effects = json.loads(archive.read("goal.json"))["effects"]
    assert {each["tool"]: each["state"] for each in effects} == {"book": "undone", "refund": "done"}


def test_effects_are_kept_for_every_goal_with_a_label(service):
    label = uuid4().hex
    goals = [service.run(*booking("a"), labels={"trip": label}) for _ in range(2)]
    service.run_command("cancel", "--label", f"trip={label}", "--keep-effects")
    assert [states(service.client.get(each.id)) for each in goals] == [("cancelled", ["done"])] * 2


def test_a_goal_that_is_undoing_says_so_and_is_ended_by_keeping_its_effects(service):
    goal = service.submit(tool_task("a", "book", args={"room": "a", "gate": "hotel"}))
    eventually(lambda: service.calls(goal, "book"))
    assert goal.cancel().is_undoing
    assert "@undo" in [each.task for each in service.client.why(goal.id).blockers]
    with pytest.raises(ApiError, match="undoing its effects"):
        service.client.delete(goal.id)
    assert goal.cancel(keep_effects=True).state == "cancelled"
    service.open_gate("hotel")
    eventually(lambda: states(service.client.get(goal.id)) == ("cancelled", ["done"]))


def test_a_schedule_starts_the_next_goal_only_when_the_one_that_it_replaces_has_undone_its_effects(service):
    plan = {"tasks": [tool_task("a", "book", args={"room": "a", "gate": "hotel"})]}
    service.client.save_schedule("replacing", plan=plan, every_seconds=2, overlap="replace")
    try:
        eventually(lambda: len(service.client.schedule("replacing").runs) > 1)
    finally:
        service.client.delete_schedule("replacing")
    last, *_, first = service.client.list(labels={"schedule": "replacing"})
    service.open_gate("hotel")
    assert service.settle(last).state == "succeeded"
    assert service.calls(first, "release")[0]["at"] < service.calls(last, "book")[0]["at"]
