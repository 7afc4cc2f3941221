"""The service that a command starts for itself, when none is running."""

import json
import signal

import pytest

from tests.support import echo_task, eventually, tool_task
from tests.system.operations.machine import Machine


@pytest.fixture
def machine(tmp_path):
    with Machine(tmp_path) as machine:
        yield machine


def write_plan(machine, name, *tasks, **fields):
    (machine.folder / name).write_text(json.dumps({"tasks": list(tasks), **fields}))
    return name


def calls(machine, tool):
    path = machine.folder / "calls.jsonl"
    if not path.exists():
        return []
    return [each for each in map(json.loads, path.read_text().splitlines()) if each["tool"] == tool]


def test_run_starts_neither_the_schedules_nor_the_other_goals_of_its_home(machine):
    pay = tool_task("pay", "refund", args={"cents": 5})
    up = machine.start("up", "--port", 0, "--no-flower")
    machine.wait_for_up(up)
    client = machine.client()
    client.scale("tester", 0)
    ready = client.submit(plan={"tasks": [pay]}, concurrency_key="ada")
    client.submit(plan={"tasks": [{"id": "nap", "wait": {"seconds": 2}}, pay | {"needs": ["nap"]}]})
    client.save_schedule("often", plan={"tasks": [pay]}, every_seconds=1, overlap="allow")
    up.terminate()
    up.wait(60)

    done = machine.run("run", "--plan", write_plan(machine, "own.json", tool_task("a", "nap", args={"seconds": 2})))
    assert (done.returncode, calls(machine, "refund")) == (0, []), done.stderr
    behind = machine.run("run", "--plan", "own.json", "--concurrency-key", "ada")
    assert (behind.returncode, calls(machine, "refund")) == (3, []), behind.stderr
    assert ready.id in behind.stderr


@pytest.mark.parametrize(("flags", "released"), [([], 1), (["--no-undo"], 0)])
def test_an_interrupted_run_sees_its_irreversible_call_and_its_undo_to_the_end(machine, flags, released):
    plan = write_plan(machine, "book.json", tool_task("a", "book", args={"room": "a", "gate": "hotel"}))
    run = machine.start("run", "--plan", plan, *flags)
    eventually(lambda: calls(machine, "book"), 120)
    run.send_signal(signal.SIGINT)
    eventually(lambda: "Ctrl-C again" in machine.log() or run.poll() is not None)
    machine.open_gate("hotel")
    assert run.wait(60) == 130
    assert (len(calls(machine, "booked")), len(calls(machine, "release"))) == (1, released)
    why = machine.run("why", calls(machine, "book")[0]["goal"], "--json")
    assert [each["state"] for each in json.loads(why.stdout)["effects"]] == [["done", "undone"][released]]


def test_a_batch_that_is_started_twice_at_once_pays_each_row_once(machine):
    pay = tool_task("pay", "refund", args={"cents": "${inputs.cents}"}, needs=["first"])
    plan = write_plan(machine, "pay.json", echo_task("first", gate="go"), pay, inputs={"cents": {"type": "integer"}})
    (machine.folder / "rows.csv").write_text("cents\n1\n2\n")
    first = machine.start("batch", "rows.csv", "--plan", plan)
    eventually(lambda: len(calls(machine, "echo")) == 2, 120)
    second = machine.start("batch", "rows.csv", "--plan", plan)
    eventually(lambda: "Another command" in machine.log(), 120)
    # The first is stopped half way, so the second has to carry on goals that it did not make.
    first.terminate()
    first.wait(60)
    machine.open_gate("go")
    assert second.wait(120) == 0
    assert sorted(each["cents"] for each in calls(machine, "refund")) == [1, 2]
    assert len({each["goal"] for each in calls(machine, "echo")}) == 2
