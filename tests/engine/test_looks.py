"""The planner's look, stages, findings and drafts, as the coordinator sees them."""

from dataclasses import replace

import pytest

from goalgraph_orchestrator.engine.reruns import retry
from goalgraph_orchestrator.engine.steering import steer
from goalgraph_shared.contracts.outcome import Failure
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.contracts.work import Proposal
from tests.engine.driver import begin, claim, new_goal, task
from tests.engine.simulation.plans import SETTINGS, TOOLS

GAVE_UP = Failure(code="blocked", message="no such order")


@pytest.fixture
def driver(sqlite_driver):
    tools = {role: {each.name: each for each in infos} for role, infos in TOOLS.items()}
    sqlite_driver.catalogue = Catalogue(SETTINGS.roles, tools)
    return sqlite_driver


def propose(driver, planning, *tasks, reason="", by_model=True):
    plan = Plan.parse({"tasks": list(tasks), "result": f"${{{tasks[-1]['id']}}}"})
    proposal = Proposal(plan=plan, reason=reason, revision=planning.planning.revision, by_model=by_model)
    driver.complete(planning, proposal=proposal)


def planned(driver, *tasks, by_model=True, **brief):
    goal = driver.do(replace(new_goal(task("unused"), goal="Do it.", **brief), plan=None))
    propose(driver, driver.do(claim("planner")), *tasks, by_model=by_model)
    return goal


def work(driver, output="done", **report):
    assignment = driver.do(claim())
    driver.complete(assignment, output, **report)
    return assignment


def next_look(driver):
    driver.sweep(1)
    look = driver.do(claim("planner"))
    assert look.planning.look is not None
    return look


def test_a_models_plan_ends_only_once_the_planner_accepts_it(driver):
    goal = planned(driver, task("a"))
    work(driver, caveats=["rounded"], shown={"a.txt": "part"})
    look = next_look(driver)
    assert driver.stored(goal).goal.state == "running"
    assert look.planning.look.result.inline == "done"
    assert (look.planning.progress[0].caveats, look.planning.shown) == (["rounded"], {"a.txt": "part"})
    driver.complete(look, caveats=["one page was unreadable"])
    ended = driver.stored(goal).goal
    assert (ended.state, ended.summary.caveats) == ("succeeded", ["one page was unreadable", "rounded"])


@pytest.mark.parametrize("options", [{"verify": False}, {"by_model": False}])
def test_no_look_comes_when_it_is_off_or_no_model_wrote_the_plan(driver, options):
    goal = planned(driver, task("a"), **options)
    work(driver)
    assert driver.stored(goal).goal.state == "succeeded"


def test_a_persons_plan_gets_a_look_on_request_and_may_then_grow(driver):
    goal = driver.do(new_goal(task("a"), verify=True))
    work(driver)
    propose(driver, next_look(driver), task("a"), task("b"))
    work(driver, "more")
    driver.complete(next_look(driver))
    assert driver.stored(goal).goal.result.inline == "more"


def test_stages_have_their_own_limit_at_which_the_result_comes_with_a_caveat(driver):
    goal = planned(driver, task("a"), budget={"stages": 1, "replans": 0})
    work(driver)
    propose(driver, next_look(driver), task("a"), task("b"))
    work(driver, "second")
    look = next_look(driver)
    assert look.planning.stages_left == 0
    propose(driver, look, task("a"), task("b"), task("c"), reason="the totals are unchecked")
    ended = driver.stored(goal).goal
    assert (ended.state, ended.result.inline, ended.stages, ended.replans) == ("succeeded", "second", 1, 0)
    [caveat] = ended.summary.caveats
    assert "not confirmed" in caveat and "the totals are unchecked" in caveat


@pytest.mark.parametrize("obstacle", ["model", "model_calls", "seconds"])
@pytest.mark.parametrize("unattended", [False, True])
def test_a_look_that_cannot_be_had_throws_no_work_away(driver, obstacle, unattended):
    goal = planned(driver, task("a"), budget={"model_calls": 0, "seconds": 5}, unattended=unattended)
    work(driver)
    look = next_look(driver)
    if obstacle == "seconds":
        driver.sweep(5)
    elif obstacle == "model_calls":
        driver.complete(look, outcome="failed", failure=driver.do(begin(look)).failure)
    else:
        driver.complete(look, outcome="failed", failure=Failure(code="model_key_refused", message="no", fault="final"))
    ended = driver.stored(goal).goal
    assert (ended.state, ended.result.inline) == ("succeeded", "done")
    assert "not confirmed" in ended.summary.caveats[0]


@pytest.mark.parametrize(
    ("tasks", "cause"),
    [
        ([task("b"), task("a", writes=["mail.md"], on_failure="continue", needs=["b"]), task("c")], "mail.md"),
        ([task("a", checks=[{"called": "pay"}], on_failure="continue"), task("c")], "action of the task a"),
        ([task("a", on_failure="continue")], "no such order"),
    ],
)
def test_what_code_finds_undone_fails_the_goal_whatever_the_planner_says(driver, tasks, cause):
    goal = planned(driver, *tasks)
    while assignment := driver.do(claim()):
        report = {"outcome": "failed", "failure": GAVE_UP} if assignment.task_id == "a" else {}
        driver.complete(assignment, **report)
    look = next_look(driver)
    assert cause in look.planning.look.shortfalls[0]
    driver.complete(look)
    ended = driver.stored(goal).goal
    assert (ended.state, ended.reason.code) == ("failed", "not_done")
    assert cause in ended.reason.message


def test_a_retry_of_a_goal_that_was_not_done_looks_again(driver):
    goal = planned(driver, task("a", writes=["mail.md"]), budget={"stages": 1})
    work(driver)
    propose(driver, next_look(driver), task("a", writes=["mail.md"]), task("b"))
    work(driver)
    driver.complete(next_look(driver))
    driver.change(goal, retry, "person")
    assert next_look(driver).planning.stages_left == 1


def test_a_planner_that_finds_the_goal_impossible_fails_it(driver):
    goal = planned(driver, task("a"))
    work(driver)
    driver.complete(next_look(driver), outcome="failed", failure=Failure(code="missing_ability", message="no mail"))
    assert driver.stored(goal).goal.reason.code == "missing_ability"


def test_the_same_finding_may_come_again_and_spends_no_replan(driver):
    last = task("end", objective="Add up ${a}.")
    goal = planned(driver, task("a"), last, budget={"replans": 0})
    assert work(driver, finding="there are more").uses == ["end: Add up ${a}."]
    propose(driver, next_look(driver), task("a", objective="Look further."), last)
    work(driver, finding="there are more")
    look = next_look(driver)
    assert (look.planning.look.is_closing, driver.states(goal)["end"]) == (False, "pending")
    driver.complete(look)
    work(driver)
    driver.complete(next_look(driver))
    ended = driver.stored(goal).goal
    assert (ended.state, ended.replans, ended.summary.caveats) == ("succeeded", 0, ["there are more"])


def test_the_findings_of_a_fan_out_lead_to_one_look(driver):
    planned(driver, task("a"), task("each", for_each="${a}"), task("end", needs=["each"]))
    work(driver, ["x", "y"])
    work(driver, finding="superseded")
    work(driver, finding="void")
    [each] = [each for each in next_look(driver).planning.progress if each.id == "each"]
    assert each.finding == "each[0]: superseded\neach[1]: void"


def test_a_direction_withdraws_a_look_that_is_under_way(driver):
    goal = planned(driver, task("a"))
    work(driver)
    look = next_look(driver)
    driver.change(goal, steer, "Otherwise.", "person")
    driver.complete(look)
    driver.sweep(1)
    assert driver.do(claim("planner")).planning.look is None


def test_a_correction_is_given_the_draft_that_its_reviewer_turned_down(driver):
    goal = driver.do(new_goal(task("a", checks=[{"review": "It is right."}])))
    for number in range(3):
        draft = work(driver, f"draft {number}").draft
        assert (draft and draft.output.inline) == (f"draft {number - 1}" if number else None)
        driver.complete(driver.do(claim("reviewer")), {"passed": False, "feedback": f"fix footnote {number}"})
    stored = driver.stored(goal)
    assert (stored.goal.state, stored.goal.summary.drafts) == ("failed", ["a"])
    assert stored.rows.tasks["a"].launch.draft.output.inline == "draft 2"
