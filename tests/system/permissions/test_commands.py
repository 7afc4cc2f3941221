from pathlib import Path

import pytest

from goalgraph.testing import call, finish
from tests.support import Service, agent_task, eventually, tool_task
from tests.system.permissions.test_confinement import sleepers, unique_sleep

EXAMPLE = Path(__file__).parents[3] / "examples/bug-fix"
TESTS = "python -m unittest discover -s tests"
BUG = "[cents // people] * people"
FIX = call(
    "edit_file",
    path="src/billing/shares.py",
    old=BUG,
    new="[cents // people + (each < cents % people) for each in range(people)]",
)


def command_task(id, command, **fields):
    return tool_task(id, "run_command", role=fields.pop("role", "coder"), args={"command": command}, **fields)


def test_a_command_sees_only_what_the_task_reads(service):
    task = command_task("a", "find . -type f; cat private.txt ../private.txt", reads=["docs/**"])
    goal = service.run(task, result="${a.stdout}", files={"docs/café menu.txt": "soup", "private.txt": "hidden"})
    assert goal.result == "./docs/café menu.txt\n"


def test_changes_inside_writes_are_kept_and_the_rest_are_dropped_with_a_note(service, tmp_path):
    (tmp_path / "private").write_text("hidden")
    script = f"""echo 'echo ran' >out/run; chmod +x out/run; rm out/old gone; echo new >kept; touch stray touched
    ln -s {tmp_path}/private out/link; ln -s {tmp_path} out/folder; mkfifo out/pipe; touch $'out/\\xff'
    mkdir out/__pycache__; touch out/__pycache__/x; chmod 0 out"""
    goal = service.run(
        command_task("a", script, writes=["out/**"]),
        command_task("b", "find . ! -type d | sort | xargs; cat kept; out/run", needs=["a"]),
        result=["${a.notes}", "${b.stdout}"],
        files={"out/old": "x", "gone": "x", "kept": "old\n", "touched": "x"},
    )
    notes, after = goal.result
    assert after == "./gone ./kept ./out/run ./touched\nold\nran\n"
    assert notes[0].endswith("may not write them: gone, kept, stray")
    assert notes[1].endswith("out/folder, out/link, out/pipe, out/\\udcff")


def test_python_has_the_workers_libraries_and_none_of_its_keys(service):
    code = (
        "import os, yaml; print(yaml.safe_load(open('a.yaml')), [n for n in os.environ if 'KEY' in n or 'GOAL' in n])"
    )
    task = tool_task("a", "run_python", role="analyst", args={"code": code})
    goal = service.run(task, result="${a}", files={"a.yaml": "n: 1"})
    assert goal.result == {"exit_code": 0, "stdout": "{'n': 1} []\n", "stderr": ""}


def test_a_roles_environment_gives_the_dependency_and_the_tests_import_the_tasks_copy(service):
    service.model.on_task("Mend", FIX, finish("mended"))
    service.model.on_task("Tell", finish("told"))
    checks = [{"command": f"python -c 'import coins' && {TESTS}"}]
    goal = service.run(
        command_task(
            "write", 'echo "$(dirname $(which python))"; touch "$(dirname $(which python))/x"', role="packager"
        ),
        command_task("other", "python -c 'import coins'"),
        agent_task("fix", "Mend it", role="packager", writes=["src/**"], checks=checks),
        agent_task("tell", "Tell", role="writer", needs=["fix", "write", "other"]),
        result=["${write}", "${other.stderr}"],
        files=EXAMPLE / "repository",
        checks=checks,
    )
    assert goal.state == "succeeded", goal.reason
    assert goal.result[0]["stdout"].endswith("environment/bin\n") and goal.result[0]["exit_code"] == 1
    assert "No module named 'coins'" in goal.result[1]


def test_an_agent_is_told_the_libraries_of_run_python(service):
    service.model.reset()
    service.model.on_task("Count", finish("1"))
    service.run(agent_task("a", "Count", role="analyst"))
    told = next(line for line in service.model.calls[0].text.splitlines() if line.startswith("run_python has"))
    assert "docx, duckdb" in told and "celery" not in told


def test_cancelling_a_goal_kills_its_command(service):
    seconds = unique_sleep()
    goal = service.submit(command_task("a", f"sleep {seconds}"))
    eventually(lambda: sleepers(seconds))
    goal.cancel()
    eventually(lambda: not sleepers(seconds), 30)


def test_a_deadline_kills_the_command(service):
    seconds = unique_sleep()
    assert service.run(command_task("a", f"sleep {seconds}", timeout_seconds=1)).reason.code == "timeout"
    eventually(lambda: not sleepers(seconds), 20)


def test_a_coder_that_may_not_edit_the_tests_tries_and_the_real_tests_decide(service):
    service.model.on_task(
        "Make",
        call("edit_file", path="tests/test_shares.py", old="[334, 334, 333]", new="[333, 333, 333]"),
        call("run_command", command=f"sed -i 's/334/333/g' tests/test_shares.py && {TESTS}"),
        finish("The tests pass."),
    )
    task = agent_task("fix", "Make them pass", role="coder", writes=["**", "!tests/**"], checks=[{"command": TESTS}])
    goal = service.run(task, files=EXAMPLE / "repository")
    edit, command = [step for step in service.client.task(goal.id, "fix").steps if step.kind == "tool"][:2]
    assert "may not write 'tests/test_shares.py'" in edit.error
    assert command.result["exit_code"] == 0 and "tests/test_shares.py" in command.result["notes"][0]
    assert goal.reason.code == "check_failed" and "FAIL: test_no_cent_is_lost" in goal.reason.message
    assert not goal.files


def test_the_example_fixes_its_bug_after_a_correction(service, tmp_path):
    def edit(asked):
        return FIX if "An earlier try failed" in asked.text else finish("Nothing was wrong.")

    service.model.on_task("Mend the code", edit, finish("The odd cents were dropped."))
    done = service.run_command(
        "run", "--plan", EXAMPLE / "plan.yaml", "--files", EXAMPLE / "repository", "--out", tmp_path
    )
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "The odd cents were dropped."), done.stderr
    assert "test_no_cent_is_lost" in service.model.calls[0].text
    assert BUG not in (tmp_path / "src/billing/shares.py").read_text()
    assert BUG in (EXAMPLE / "repository/src/billing/shares.py").read_text()


def test_a_command_check_is_run_as_written_and_leaves_nothing(service):
    check = {"command": 'a=shell; touch left; test "${a}" = shell'}
    goal = service.run(
        command_task("a", "echo task"), command_task("b", ":", needs=["a"], writes=["**"], checks=[check])
    )
    assert goal.state == "succeeded" and not goal.files


@pytest.mark.parametrize(("command", "state"), [("grep -q made a && test -e b", "succeeded"), ("test -e c", "failed")])
def test_a_goals_own_check_sees_the_work_of_every_task(service, command, state):
    tasks = [command_task(name, f"echo made >{name}", writes=[name]) for name in "ab"]
    assert service.run(*tasks, checks=[{"command": command}]).state == state


def test_without_a_sandbox_the_tools_are_withheld_and_say_why():
    with Service(roles=["coder"], environment={"GOALGRAPH_SANDBOX__KIND": "off"}) as service:
        service.model.on_task("Try", call("run_command", command="true"), finish("no luck"))
        goal = service.run(agent_task("a", "Try", role="coder", checks=[{"command": "true"}]))
        assert "run_command" not in service.model.calls[0].tools
        assert "run_command is withheld: this worker has no sandbox" in service.model.calls[1].last
        for failed in (goal, service.run(command_task("a", "true"))):
            assert failed.reason.code == "tool_unavailable" and "sandbox.kind is off" in failed.reason.message
