"""One goal's records, size or faults stay its own."""

import asyncio
from functools import partial

import pytest
from sqlalchemy import func, select, update
from structlog.testing import capture_logs

from goalgraph_orchestrator.coordinator.commands import Change, SystemChange
from goalgraph_orchestrator.coordinator.commit import MAX_STRIKES
from goalgraph_orchestrator.coordinator.committer import Committer
from goalgraph_orchestrator.coordinator.grants import Grants
from goalgraph_orchestrator.engine.cancellation import cancel
from goalgraph_orchestrator.engine.reruns import retry
from goalgraph_orchestrator.errors import NeedsSideThread, NotFound, TooNew, Unreadable, Unstorable
from goalgraph_orchestrator.store import commits, queries
from goalgraph_orchestrator.store.database import Database
from goalgraph_orchestrator.store.tables import briefs, goals, tasks
from tests.engine.driver import Driver, claim, finish, new_goal, stores_of, task
from tests.support import eventually


@pytest.fixture(autouse=True)
def _unrendered_logs():
    with capture_logs():
        yield


def rewrite(driver, table, goal_id, change):
    """Returns a replica that has not seen the goal before."""
    owner = table.c.id if table is goals else table.c.goal_id
    with driver.database.write() as connection:
        connection.execute(update(table).where(owner == goal_id).values(body=change(table.c.body)))
    return Driver(driver.database)


def record_of(driver, goal_id):
    with driver.database.read() as connection:
        return queries.goal(connection, "default", goal_id)


@pytest.mark.parametrize("table", [goals, briefs, tasks], ids=lambda table: table.name)
def test_a_goal_that_cannot_be_read_is_set_aside_and_others_are_served(driver, table):
    broken, sound = driver.do(new_goal(task("a"))), driver.do(new_goal(task("b")))
    replica = rewrite(driver, table, broken, lambda body: "!" + body)

    results = [replica.execute([claim()])[0] for _ in range(2)]

    assert isinstance(results[0], Unreadable)
    assert results[1].goal_id == sound
    goal = record_of(replica, broken)
    assert (goal.state, goal.reason.code) == ("failed", "internal_error")
    assert "cannot be read" in goal.reason.message
    with driver.database.write() as connection:
        assert len(queries.goal_page(connection, "default", [], {}, None, 10)) == 2
        connection.execute(goals.delete().where(goals.c.id == broken))


def test_a_goal_that_was_set_aside_goes_on_once_its_records_are_mended(sqlite_driver):
    goal_id = sqlite_driver.do(new_goal(task("a")))
    sqlite_driver.do(claim())
    replica = rewrite(sqlite_driver, tasks, goal_id, lambda body: "!" + body)
    with pytest.raises(Unreadable):
        replica.change(goal_id, cancel, "person")
    replica = rewrite(replica, tasks, goal_id, lambda body: func.substr(body, 2))

    replica.change(goal_id, retry, "person")
    replica.complete(replica.do(claim()))

    assert record_of(replica, goal_id).state == "succeeded"


def test_a_goal_that_a_newer_version_wrote_is_left_for_that_version(sqlite_driver):
    newer, sound = sqlite_driver.do(new_goal(task("a"))), sqlite_driver.do(new_goal(task("b")))
    replica = rewrite(sqlite_driver, briefs, newer, lambda body: func.replace(body, '{"v":0', '{"v":9'))

    assert isinstance(replica.execute([claim()])[0], TooNew)
    assert replica.do(claim()).goal_id == sound
    assert record_of(replica, newer).state == "running"


def test_a_goal_whose_rules_keep_raising_fails_alone_but_not_for_a_persons_command(sqlite_driver):
    goal_id = sqlite_driver.do(new_goal(task("a")))
    for _ in range(MAX_STRIKES):
        with pytest.raises(ZeroDivisionError):
            sqlite_driver.change(goal_id, lambda _: 1 / 0)
    for _ in range(MAX_STRIKES):
        assert record_of(sqlite_driver, goal_id).state == "running"
        sqlite_driver.execute([SystemChange(goal_id, lambda _: 1 / 0)])

    assert "set aside: ZeroDivisionError" in record_of(sqlite_driver, goal_id).reason.message
    assert sqlite_driver.states(goal_id) == {"a": "cancelled"}


def test_values_that_the_database_refuses_are_not_an_outage(postgres):
    database = Database(postgres.new_database())
    with pytest.raises(Unstorable), database.read() as connection:
        connection.exec_driver_sql("SELECT 3000000000::integer")
    database.close()


def test_a_late_message_does_not_load_a_goal_that_has_ended(sqlite_driver, monkeypatch, tmp_path):
    goal_id = sqlite_driver.do(new_goal(task("a")))
    sqlite_driver.complete(assignment := sqlite_driver.do(claim()))
    grants = Grants(stores_of(sqlite_driver, tmp_path), sqlite_driver.world)
    monkeypatch.delattr(commits, "load_since")

    assert isinstance(sqlite_driver.execute([SystemChange(goal_id, finish(assignment).transition)])[0], NotFound)
    with pytest.raises(NotFound):
        asyncio.run(grants.get(assignment.token))
    assert asyncio.run(grants.storage_of(assignment.token)).put(b"the outcome of its effect")


def test_a_read_that_races_a_delete_finds_nothing(sqlite_driver):
    with sqlite_driver.database.read() as connection:
        for load in (commits.load_goal, commits.load_brief):
            with pytest.raises(NotFound):
                load(connection, "g_deleted")


def test_elements_store_large_arguments_once(driver):
    text = "x" * 50_000
    each = {"id": "each", "role": "tester", "tool": "echo", "args": {"value": text}, "for_each": "${items}"}
    goal_id = driver.do(new_goal(task("items"), each))
    driver.complete(driver.do(claim()), list(range(20)))

    with driver.database.read() as connection:
        assert connection.scalar(select(func.sum(func.length(tasks.c.body)))) < 2 * len(text)
        assert queries.task(connection, goal_id, "each[7]").spec.args == {"value": text}
    assert Driver(driver.database).do(claim()).spec.args == {"value": text}


def test_other_goals_are_served_while_a_bulky_change_is_under_way(driver, monkeypatch):
    monkeypatch.setattr("goalgraph_orchestrator.coordinator.committer.MAX_EVENTS", 20)
    committer, gate = Committer(driver), []
    large = committer.submit([new_goal(*(task(f"t{number}") for number in range(30)))]).result()[0]

    def cancel_slowly(graph):
        cancel(graph, "person")
        eventually(lambda: gate)

    try:
        cancelling = committer.submit([Change(large, cancel_slowly)])
        eventually(lambda: large in driver.goals_on_the_side)
        [small] = committer.submit([new_goal(task("a"))]).result(30)
        [assignment, late] = committer.submit([claim(), SystemChange(large, partial(cancel, by=""))]).result(30)
        assert (assignment.goal_id, type(late), cancelling.done()) == (small, NeedsSideThread, False)
    finally:
        gate.append(True)
    assert cancelling.result(30) == [None]
    assert record_of(driver, large).state == "cancelled"
    committer.close()
