import json

import pytest

from goalgraph.cli.evaluation.cases import load_cases
from goalgraph.cli.evaluation.report import share
from goalgraph.cli.evaluation.scoring import f1, is_right
from goalgraph.testing import HttpFault, ScriptedModel, call, finish, propose
from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.problems import InvalidInput
from tests.support import agent_task


def write_cases(folder, *cases):
    path = folder / "cases.jsonl"
    path.write_text("".join(json.dumps(case) + "\n" for case in cases))
    return path


def evaluate(service, path, *arguments):
    return service.run_command("eval", path, "--out", path.parent / "out", "--json", *arguments)


def test_arrangements_are_compared_and_failures_sorted(service, tmp_path):
    model, files = service.model, {"fact.txt": "The keeper is Wren."}
    find = agent_task("find", "Find the keeper")
    model.on_goal("right", propose(find, result="${find}"))
    model.on_goal("merge", propose(find, agent_task("end", "Garble it", needs=["find"]), result="${end}"))
    model.on_goal("execution", propose(agent_task("find", "Misread it"), result="${find}"))
    model.on_goal("plan", propose(agent_task("end", "Garble it"), result="${end}"))
    model.on_task("", finish("Finch"))
    model.on_task("Find the keeper", call("read_file", path="fact.txt"), finish("wren."))
    model.on_task("Misread it", call("read_file", path="fact.txt"), finish("Finch"))
    names = ("right", "merge", "execution", "plan")
    path = write_cases(tmp_path, *({"id": name, "goal": name, "files": files, "expected": "Wren"} for name in names))

    ran = evaluate(service, path, "--arrangement", "planned", "--arrangement", "role:tester", "--concurrency", "4")
    planned, single = json.loads(ran.stdout)["arms"]
    blamed = {run["case"]: run["blame"] for run in json.loads(ran.stdout)["runs"] if run["arm"] == "planned"}
    assert blamed == {"right": None, "merge": "merge", "execution": "execution", "plan": "plan"}
    assert (planned["success"]["mean"], planned["tasks"]["mean"], single["success"]["mean"]) == (0.25, 1.25, 0)
    assert single["minus_first"]["success"]["mean"] == -0.25
    assert 4 * (planned["tokens"]["mean"] + single["tokens"]["mean"]) == sum(each.tokens for each in model.calls)
    assert "[8/8]" in ran.stderr
    assert "25% (5% to 70%)" in (tmp_path / "out" / "report.md").read_text()


def test_an_evaluation_goes_on_where_it_stopped_and_never_shows_the_expected_answer(service, tmp_path):
    service.model.on_task("first", finish("a guess"))
    service.model.on_task("second", HttpFault(401))
    path = write_cases(tmp_path, {"goal": "first", "expected": "hush-1"}, {"goal": "second", "expected": "hush-2"})
    stopped = evaluate(service, path, "--arrangement", "role:tester")
    assert (stopped.returncode, "refused the API key" in stopped.stderr) == (2, True)
    with (tmp_path / "out" / "runs.jsonl").open("a") as log:
        log.write('{"key": "cut sho')

    service.model.on_task("second", finish("another guess"))
    resumed = evaluate(service, path, "--arrangement", "role:tester")
    assert [run["result"] for run in json.loads(resumed.stdout)["runs"]] == ["a guess", "another guess"]
    assert len(service.model.calls_about("first")) == 1
    assert "hush" not in json.dumps([each.body for each in service.model.calls])


def test_hidden_tests_judge_the_files_that_a_run_leaves(service, tmp_path):
    for value in (1, 2):
        service.model.on_task(f"to {value}", call("write_file", path="a.py", content=f"x = {value}"), finish("done"))
    judged = {
        "check_files": {"judge.py": "from a import x\nassert x == 2"},
        "checks": [{"command": "python3 judge.py"}],
    }
    path = write_cases(tmp_path, *({"goal": f"Set x to {each}", "files": {"a.py": ""}, **judged} for each in (1, 2)))
    runs = json.loads(evaluate(service, path, "--arrangement", "role:coder").stdout)["runs"]
    assert [run["success"] for run in runs] == [False, True]
    assert "AssertionError" in runs[0]["fault"]


def test_without_a_service_it_starts_one_where_the_single_agent_has_every_tool(tmp_path, monkeypatch, capsys):
    from goalgraph.cli.evaluation import evaluate

    with ScriptedModel() as model:
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("GOALGRAPH_MODEL_URL", model.url)
        model.on_goal("Count", propose(agent_task("count", "Count", role="writer"), result="${count}"))
        model.on_task("Count", finish("3 sheep"))
        evaluate(write_cases(tmp_path, {"goal": "Count", "expected": 3}), model=["mine"], as_json=True)
    arms = json.loads(capsys.readouterr().out)["arms"]
    planner, _, _look, single = model.calls
    assert [(arm["arm"], arm["success"]["mean"]) for arm in arms] == [("planned, mine", 1), ("single, mine", 1)]
    assert {"search_files", "calculate", "write_file"} <= set(single.tools)
    assert ("generalist" in planner.text, single.body["model"]) == (False, "mine")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        '{"goal": "Où?", "expected": "no"}\r\n\r\n',
        "- goal: Où?\r\n  expected: no\r\n",
        '[\n\t{"goal": "Où?", "expected": "no"}]',
    ],
)
def test_cases_read_alike_however_they_were_saved(tmp_path, text, encoding):
    (tmp_path / "cases").write_bytes(text.encode(encoding))
    assert [(case.id, case.goal, case.expected) for case in load_cases(tmp_path / "cases", Limits())] == [
        (1, "Où?", "no")
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no cases"),
        ('{"goal": "a", "expected": 1}\n{"goal": ', "cases:2: is not valid JSON"),
        ("- {goal: a, expected: 1}\n- {goal: b}", "cases:2: .*nothing to judge it by"),
        ("- {goal: a, expectd: 1}", "did you mean 'expected'"),
        ("- {goal: a, expected: 1, files: nowhere}", "there is no folder"),
        ("- {goal: a, expected: 1, check_files: {../up: x}}", "not a path inside"),
        ("- {id: a, goal: a, expected: 1}\n- {id: a, goal: b, expected: 1}", "used twice"),
    ],
)
def test_broken_cases_are_refused_with_their_line(tmp_path, text, message):
    (tmp_path / "cases").write_text(text)
    with pytest.raises(InvalidInput, match=message):
        load_cases(tmp_path / "cases", Limits())


def test_answers_are_scored_without_regard_to_form():
    assert all(is_right(*pair) for pair in [("$1,250.00", 1250), ("The Hague.", "hague"), (33.333, "33.33")])
    assert not any(is_right(*pair) for pair in [("12.5", 125), ("3 or 4", 3), ("Acme, not Birch", "Birch"), (2.4, 2)])
    assert (f1("New York", "New York City"), f1("no", "no way")) == (0.8, 0)
    assert [round(share([1] * 18 + [0] * 2)[end], 3) for end in ("low", "high")] == [0.699, 0.972]
