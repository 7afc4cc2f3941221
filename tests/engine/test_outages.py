"""A model that is overloaded or away, on a set clock."""

from goalgraph_orchestrator.engine.permits import record
from goalgraph_orchestrator.engine.waits import waits_of
from goalgraph_shared.contracts.outcome import Failure, Outage
from goalgraph_shared.contracts.work import Step
from tests.engine.driver import claim, new_goal, task

OVERLOADED = Failure(
    code="model_error", message="Overloaded", fault="passing", outage=Outage(model="m", patience_seconds=1_800)
)


def turn_away(driver, failure=OVERLOADED):
    """The ids of the tasks that were ready."""
    tried = []
    while assignment := driver.do(claim()):
        driver.complete(assignment, outcome="failed", failure=failure)
        tried.append(assignment.task_id)
    return tried


def test_one_task_keeps_trying_and_its_answer_wakes_the_others(sqlite_driver):
    driver = sqlite_driver
    goal = driver.do(new_goal(task("a"), task("b"), task("c")))
    assert turn_away(driver) == ["a", "b", "c"]
    for _ in range(5):
        driver.sweep(45)
        assert turn_away(driver) == ["a"]
    stored = driver.stored(goal).goal
    assert stored.state == "running"
    assert {(each.kind, each.name, each.reason) for each in waits_of(stored)} == {("model", "m", "Overloaded")}
    driver.sweep(45)
    driver.change(goal, record, driver.do(claim()).token, Step(index=0, kind="model", name="m"))
    assert driver.states(goal) == {"a": "running", "b": "ready", "c": "ready"}


def test_the_goal_fails_once_the_model_has_been_away_for_too_long(sqlite_driver):
    driver = sqlite_driver
    goal = driver.do(new_goal(task("a"), task("b")))
    for seconds, state in [(0, "running"), (1_799, "running"), (2, "failed")]:
        driver.sweep(seconds)
        turn_away(driver)
        assert driver.stored(goal).goal.state == state
    assert "Overloaded; it did not come back within outage_seconds (1800)" in driver.stored(goal).goal.reason.message


def test_the_tasks_own_retries_and_the_goals_seconds_still_rule(sqlite_driver):
    driver = sqlite_driver
    few = driver.do(new_goal(task("a", retries=1)))
    short = driver.do(new_goal(task("a"), unattended=True, budget={"seconds": 60}))
    for _ in range(2):
        turn_away(driver)
        driver.sweep(40)
    assert [driver.stored(each).goal.reason.code for each in (few, short)] == ["model_error", "budget_exhausted"]


def test_a_retry_that_comes_sooner_than_was_asked_is_reported(sqlite_driver):
    driver = sqlite_driver
    goal = driver.do(new_goal(task("a")))
    turn_away(driver, Failure(code="tool_error", message="later", fault="passing", retry_after_seconds=172_800))
    [warning] = driver.stored(goal).goal.warnings
    assert "after 172,800 s" in warning and "3,600 s" in warning
