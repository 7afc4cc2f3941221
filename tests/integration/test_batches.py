"""A batch's row is done once, however the batch is run again."""

import json
from uuid import uuid4

import pytest

from goalgraph import InvalidInput
from goalgraph.testing import finish
from goalgraph_shared.jsondata import digest
from tests.support import tool_task

INPUTS = {"cents": {"type": "integer"}}
PAY = {"inputs": INPUTS, "tasks": [tool_task("pay", "refund", args={"cents": "${inputs.cents}"})]}


def rows(*amounts):
    return [{"inputs": {"cents": cents}} for cents in amounts]


@pytest.fixture
def name():
    return uuid4().hex


def count(service, name):
    return len(service.client.list(labels={"batch": name}))


@pytest.mark.parametrize(
    "change",
    [
        {"priority": 5},
        {"budget": {"tool_calls": 9}},
        {"files": {"rates.txt": "new"}},
        {"plan": PAY | {"description": "Edited."}},
        {"labels": {"by": "ada"}},
        {"undo": False},
    ],
)
def test_other_options_are_a_conflict_before_any_new_row_starts(service, name, change):
    first = service.client.submit_many(rows(1, 2), name=name, plan=PAY)
    with pytest.raises(InvalidInput, match=f"{first[0].id}.*other options"):
        service.client.submit_many(rows(3, 1, 2), name=name, **({"plan": PAY} | change))
    assert count(service, name) == 2


def test_options_are_no_part_of_a_row_or_of_the_default_name(service):
    items = [{"inputs": {"cents": uuid4().int % 10**9}}]
    service.client.submit_many(items, plan=PAY)
    with pytest.raises(InvalidInput, match="other options"):
        service.client.submit_many(items, plan=PAY, priority=1)
    with pytest.raises(InvalidInput, match="other options"):
        service.client.submit_many([items[0] | {"budget": {"tool_calls": 9}}], plan=PAY)


def test_rows_may_be_added_repeated_and_reordered(service, name):
    first = service.client.submit_many(rows(1, 2), name=name, plan=PAY)
    second = service.client.submit_many(rows(3, 2, 1, 1), name=name, plan=PAY)
    assert [each.id for each in second[1:3]] == [first[1].id, first[0].id]
    assert count(service, name) == 4


def test_rows_with_other_columns_cannot_be_told_from_the_old_ones_and_are_refused(service, name):
    service.client.submit_many(rows(1), name=name, plan=PAY)
    wider = PAY | {"inputs": INPUTS | {"note": {"type": "string"}}}
    with pytest.raises(InvalidInput, match="other columns"):
        service.client.submit_many([{"inputs": {"cents": 1, "note": "late"}}], name=name, plan=wider)
    assert count(service, name) == 1


def test_a_batch_that_the_first_release_began_goes_on(service, name):
    body = {"goal": None, "plan": PAY, **rows(1)[0]}
    key = f"batch-{digest([name, digest(body), 1])}"
    old = service.client.submit(**body, labels={"batch": name}, idempotency_key=key)
    with pytest.raises(InvalidInput, match="earlier version"):
        service.client.submit_many(rows(1, 2), name=name, plan=PAY, priority=1)
    assert service.client.submit_many(rows(1, 2), name=name, plan=PAY)[0].id == old.id
    assert count(service, name) == 2


def test_the_command_says_which_goals_are_old_and_knows_a_row_under_another_goal(service, name, tmp_path):
    service.model.on_task("", finish("done"))
    file = tmp_path / f"{name}.csv"
    file.write_text("who\nada\n")
    assert service.run_command("batch", file, "Greet", "--role", "tester").returncode == 0
    file.write_text("who\nbob\nada\n")
    refused = service.run_command("batch", file, "Greet warmly", "--role", "tester")
    assert (refused.returncode, f"{file}:3" in refused.stderr, count(service, name)) == (2, True, 1)
    again = service.run_command("batch", file, "Greet", "--role", "tester")
    assert [line.split()[3] for line in again.stdout.splitlines()[1:]] == ["new", "old"]


def test_rows_that_queue_behind_an_approval_make_the_command_exit_3(service, name, tmp_path):
    charge = {"inputs": INPUTS, "tasks": [tool_task("pay", "charge", args={"cents": "${inputs.cents}"})]}
    (tmp_path / "plan.json").write_text(json.dumps(charge))
    outside = service.run(tool_task("a", "charge", args={"cents": 9}))
    follower = service.submit(tool_task("a", "echo"), follows=outside.id)
    file = tmp_path / f"{name}.csv"
    file.write_text(f"cents,concurrency_key,follows\n1,{name},\n2,{name},\n3,{name},\n4,,{follower.id}\n")
    done = service.run_command("batch", file, "--plan", tmp_path / "plan.json", "--json", timeout=40)
    goals = json.loads(done.stdout)["items"]
    assert done.returncode == 3
    assert [each["held_up_by"] for each in goals] == [None, goals[0]["id"], goals[0]["id"], outside.id]
