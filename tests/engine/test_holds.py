"""The hold that follows a restore from a backup."""

import pytest

from goalgraph_orchestrator.coordinator.sweeper import Sweeper
from goalgraph_orchestrator.engine.cancellation import cancel
from goalgraph_orchestrator.engine.goals import lend_ledger
from goalgraph_orchestrator.engine.reruns import retry
from goalgraph_orchestrator.goals.schedules import set_paused
from goalgraph_orchestrator.store import holds, pruning
from tests.engine import test_schedules
from tests.engine.desk import Desk
from tests.engine.driver import Driver, begin, claim, new_goal, payment


def restore(driver):
    driver.database.time += 10
    holds.begin(driver.database)
    Sweeper(driver).refresh_hold()


def end_hold(driver):
    driver.database.time += 10
    holds.end(driver.database)
    Sweeper(driver).refresh_hold()
    driver.database.time += 10


def pay(driver):
    return driver.do(begin(driver.do(claim()), "pay", "5")).status


def test_an_approval_from_before_a_restore_does_not_count(driver):
    goal = driver.do(new_goal(payment("a")))
    for _ in range(2):  # The second backup was taken during the first hold.
        restore(driver)
        assert pay(driver) == "paused"
        assert "restored from a backup" in driver.decide(goal).message
    assert pay(driver) == "ok"


def test_only_the_goals_that_come_after_the_end_of_the_hold_pay_unasked(driver):
    ended = driver.do(new_goal(payment("a")))
    driver.change(ended, cancel, "ada")
    restore(driver)
    driver.do(new_goal(payment("a")))
    end_hold(driver)
    assert pay(driver) == "paused"
    assert "restored" in driver.change(ended, lend_ledger, driver.stored(ended).goal.events)
    driver.change(ended, retry, "ada")
    assert pay(driver) == "paused" and "restored" in driver.open_requests(ended)[0].message
    driver.do(new_goal(payment("a")))
    assert pay(driver) == "ok"


def test_another_replica_keeps_to_the_hold_and_to_its_end(driver):
    first_served = pruning.first_served_at(driver.database)
    restore(driver)
    other = Driver(driver.database)
    for expected in ("paused", "ok"):
        other.sweep()
        other.do(new_goal(payment("a")))
        assert pay(other) == expected
        end_hold(driver)
    assert pruning.first_served_at(driver.database) == first_served


@pytest.mark.parametrize(("verdict", "state"), [("approved", "undone"), ("rejected", "done")])
def test_an_effect_from_before_the_restore_is_undone_only_at_a_persons_word(sqlite_driver, verdict, state):
    desk = Desk(sqlite_driver)
    desk.submit(payment("a"), payment("b", needs=["a"]))
    desk.run("5", has_undo=True)
    restore(sqlite_driver)
    desk.fail_next()
    assert desk.ask(desk.claim(), "").status == "paused"
    assert sqlite_driver.decide(desk.goal, verdict).kind == "undo"
    if verdict == "approved":
        desk.undo()
    stored = sqlite_driver.stored(desk.goal)
    assert (stored.goal.state, [each.state for each in stored.rows.effects.values()]) == ("failed", [state])


def test_a_schedule_stays_paused_until_a_person_resumes_it(driver, tmp_path):
    desk = test_schedules.Desk(driver, tmp_path)
    desk.save(every_seconds=60, overlap="allow", missed="all")
    restore(driver)
    desk.save(every_seconds=60, overlap="allow", missed="all")
    end_hold(driver)
    desk.tick(600)
    assert (desk.view().state, "restored" in desk.view().reason, desk.goals()) == ("paused", True, [])
    set_paused(desk.stores, test_schedules.ADA, "nightly", is_paused=False)
    desk.tick(60)
    assert (desk.view().reason, len(desk.goals())) == (None, 1)
