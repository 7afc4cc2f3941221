"""The look and the drafts, as the commands and the client offer them."""

import json
import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest

from goalgraph import GoalFailed
from goalgraph.local.deployment import command
from goalgraph.testing import accept, call, finish, propose
from tests.support import agent_task, echo_task, tool_task


@pytest.fixture
def plan_file(tmp_path):
    path = tmp_path / "plan.json"
    path.write_text(json.dumps({"tasks": [echo_task("a", "done")], "result": "${a}"}))
    return path


def script_two_stages(model, goal):
    listing = echo_task("names", ["acme", "birch", "cedar"])
    fan_out = tool_task("facts", args={"value": "${item}"}, for_each="${names}")

    replies = iter(
        [
            propose(listing, result="${names}"),
            propose(listing, fan_out, result="${facts}", reason="the names are known"),
            accept(caveats=["prices may change"]),
        ]
    )
    model.on_goal(goal, lambda asked: next(replies))


def run_json(service, *arguments):
    done = service.run_command(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def had_a_look(service, goal_id):
    return "@look" in [task.id for task in service.client.tasks(goal_id)]


def last_frame_on_a_terminal(service, *arguments):
    ours, theirs = pty.openpty()
    variables = {**os.environ, "GOALGRAPH_URL": service.url, "GOALGRAPH_API_KEY": service.api_key}
    variables |= {"TERM": "xterm", "COLUMNS": "120", "LINES": "40", "PYTHONIOENCODING": "utf-8"}
    with subprocess.Popen(command(*arguments), env=variables, stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while piece := os.read(ours, 65_536):
                shown += piece
    os.close(ours)
    frame = shown.decode().rpartition("\x1b[2K")[2]
    return [" ".join(line.split()) for line in re.sub(r"\x1b\[[\d;?]*\w", "", frame).splitlines()]


def test_the_flags_turn_the_look_on_and_off(service, plan_file):
    service.model.on_goal("Say done", propose(echo_task("a", "done"), result="${a}"))
    assert had_a_look(service, run_json(service, "run", "Say done")["id"])
    assert not had_a_look(service, run_json(service, "run", "Say done", "--no-verify")["id"])
    assert not had_a_look(service, run_json(service, "run", "--plan", plan_file)["id"])
    done = service.run_command("run", "Say done", "--plan", plan_file, "--verify")
    assert (done.stdout, "@look accepted the plan" in done.stderr) == ("done\n", True)


def test_batches_and_schedules_pass_on_verify_and_stages(service, plan_file, tmp_path):
    (tmp_path / "rows.csv").write_text("goal\nSay done once more\n")
    flags = ["--plan", plan_file, "--verify", "--budget", "stages=1"]
    [goal] = run_json(service, "batch", tmp_path / "rows.csv", *flags)["items"]
    assert had_a_look(service, goal["id"]) and goal["budget"]["stages"] == 1
    schedule = run_json(service, "schedules", "create", "looked-at", "--cron", "0 0 1 1 *", *flags)
    service.client.delete_schedule("looked-at")
    assert (schedule["submission"]["verify"], schedule["submission"]["budget"]) == (True, {"stages": 1})


def test_the_terminal_draws_each_stage_with_its_fan_out_and_its_look(service):
    script_two_stages(service.model, "Compare the vendors")
    assert last_frame_on_a_terminal(service, "run", "Compare the vendors")[1:11] == [
        "Stage 1",
        "✓ @plan planner succeeded planned 1 task",
        '✓ names tester succeeded ["acme", "birch", "cedar"]',
        "✓ @look planner succeeded planned 1 task: the names are known",
        "Stage 2",
        "✓ facts ← names tester succeeded 3 of 3 succeeded",
        "✓ facts[0] acme tester succeeded acme",
        "✓ facts[1] birch tester succeeded birch",
        "✓ facts[2] cedar tester succeeded cedar",
        "✓ @look2 planner succeeded accepted; prices may change",
    ]


def test_a_failed_goal_says_how_to_fetch_its_draft_which_is_marked_as_unchecked(service, tmp_path):
    service.model.on_task("Write the memo", call("write_file", path="memo.md", content="Dear Ada\n"), finish("half"))
    task = agent_task("memo", "Write the memo", writes=["*.md"], checks=[{"file": "annex.md"}])
    client = service.client
    goal = client.submit(plan={"tasks": [task]})
    with pytest.raises(GoalFailed):
        goal.wait()

    fetch = f"goalgraph result {goal.id} --draft memo"
    assert fetch in service.run_command("status", goal.id).stdout
    assert fetch in service.run_command("result", goal.id).stderr
    done = service.run_command(*fetch.split()[1:], "--out", tmp_path / "out")
    assert (done.returncode, done.stdout, done.stderr.startswith("Unchecked")) == (0, "half\n", True)
    assert (tmp_path / "out/memo.md").read_text() == "Dear Ada\n"
    assert run_json(service, *fetch.split()[1:])["unchecked"] is True

    patch = service.run_command(*fetch.split()[1:], "--diff").stdout
    assert patch == client.diff(goal.id, draft="memo") and patch.startswith("Unchecked")
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=tmp_path, check=True)
    assert (tmp_path / "memo.md").read_bytes() == client.read_file(goal.id, "memo.md", draft="memo") == b"Dear Ada\n"
    assert client.diff(goal.id) == "" and client.save_files(goal.id, tmp_path / "merged") == []

    refused = service.run_command("result", goal.id, "--draft", "meno")
    assert (refused.returncode, "did you mean 'memo'" in refused.stderr) == (2, True)
