"""For random graphs and edits, a refresh equals a fresh run, and runs exactly the tasks that see something new."""

import json
import random

import pytest

from tests.support import tool_task

PATHS = [f"in/{name}" for name in "abcde"]


def random_plan(rng):
    tasks, readable = [tool_task("names", "list_files", role="clerk", args={"pattern": "in/*"})], list(PATHS)
    for number in range(rng.randint(4, 9)):
        parents = rng.sample([each["id"] for each in tasks[1:]], rng.randint(0, min(2, number)))
        # A small modulus makes outputs often come out the same.
        args = {"given": [f"${{{name}}}" for name in parents], "modulo": rng.choice([2, 3, 50])}
        fields, kind = {}, rng.choice(["read", "read", "write", "list", "each", "plain"])
        if kind in ("read", "write"):
            args["read"] = rng.choice(readable[-3:] if rng.random() < 0.4 else readable)
        if kind == "write":
            args["write"], fields["writes"] = f"out/{number}", ["out/*"]
            readable.append(args["write"])
        elif kind == "list":
            args["names"] = rng.choice(["in/*", "out/*", "in/a"])
        elif kind == "each":
            args["read"], fields["for_each"] = "${item}", "${names}"
        if args.get("read", "").startswith("out/") and rng.random() < 0.8:
            fields["needs"] = [f"t{args['read'][4:]}"]
        if rng.random() < 0.2:
            fields["reads"] = ["!in/b"]
        tasks.append(tool_task(f"t{number}", "tally", role="clerk", args=args, **fields))
    return {"tasks": tasks, "result": {each["id"]: f"${{{each['id']}}}" for each in tasks}}


def edited(rng, files):
    files = dict(files)
    for path in rng.sample(PATHS, rng.randint(0, 2)):
        files[path] = str(rng.randrange(9))
        if rng.random() < 0.3:
            del files[path]
    return files


def seen(service, goal):
    """What each call saw, by the tool's own log."""
    return {(each["task"].partition("[")[0], json.dumps(each["saw"])) for each in service.calls(goal, "tally")}


@pytest.mark.parametrize("seed", range(15))
def test_a_refresh_equals_a_fresh_run_and_repeats_nothing(service, seed):
    rng, client = random.Random(seed), service.client
    plan, files = random_plan(rng), {path: str(rng.randrange(9)) for path in rng.sample(PATHS, 4)}
    goal = client.submit(plan=plan, files=files).wait(60)
    before = seen(service, goal)
    for _ in range(2):
        files = edited(rng, files)
        outlook = {each.task: each.verdict for each in client.forecast(goal.id, files).tasks}
        goal, fresh = client.refresh(goal.id, files), client.submit(plan=plan, files=files)
        goal, fresh = goal.wait(60), fresh.wait(60)
        assert (goal.result, goal.files) == (fresh.result, fresh.files)
        assert seen(service, goal) == seen(service, fresh) - before
        assert all(outlook.get(each["task"]) != "reuse" for each in service.calls(goal))
        before = seen(service, fresh)
