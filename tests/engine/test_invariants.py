"""The checker names each kind of damage."""

import pytest

from goalgraph_orchestrator.engine.invariants import check_goal
from goalgraph_orchestrator.store import tables
from goalgraph_orchestrator.store.snapshots import check_state
from goalgraph_shared.contracts.budget import Usage
from tests.engine.driver import begin, claim, finish, new_goal, task


def event_of(rows, kind, name):
    return next(each for each in rows.events if (each.type, each.task) == (kind, name))


def put(record, **fields):
    for name, value in fields.items():
        setattr(record, name, value)


def attempt_of(rows, name):
    return next(each for each in rows.attempts.values() if each.task == name)


DAMAGE = {
    "without gaps": lambda goal, rows: rows.events.pop(0),
    "came after its end": lambda goal, rows: put(rows.events[0], type="goal.failed"),
    "went from succeeded to ready": lambda goal, rows: put(event_of(rows, "task.ready", "b"), task="a"),
    "b started before c": lambda goal, rows: put(rows.tasks["b"], needs=["c"]),
    "is not the one that runs it": lambda goal, rows: put(attempt_of(rows, "a"), outcome=None, task="b"),
    "no live attempt": lambda goal, rows: put(attempt_of(rows, "b"), outcome="lost"),
    "2 results were accepted": lambda goal, rows: put(attempt_of(rows, "b"), outcome="succeeded", task="a"),
    "its attempt is over": lambda goal, rows: put(*rows.effects.values(), token="gone"),
    "not what its live attempts hold": lambda goal, rows: put(goal, reserved=Usage()),
    "on a budget of": lambda goal, rows: put(goal, usage=Usage(model_calls=10**6)),
    "its backlog says": lambda goal, rows: rows.backlog.clear(),
    "it has ended, but task b": lambda goal, rows: put(goal, state="failed"),
    "for no open request": lambda goal, rows: put(rows.tasks["c"], state="waiting"),
    "no timer will wake it": lambda goal, rows: put(rows.tasks["c"], state="delayed", due_at=1.0),
    "has not started": lambda goal, rows: put(rows.tasks["c"], needs=["a"]),
    "nothing will wake it": lambda goal, rows: put(rows.tasks["b"], state="failed"),
}


@pytest.fixture
def goal(sqlite_driver):
    goal = sqlite_driver.do(new_goal(task("a"), task("b", needs=["a"]), task("c", needs=["b"])))
    sqlite_driver.do(finish(sqlite_driver.do(claim())))
    sqlite_driver.do(begin(sqlite_driver.do(claim()), "pay"))
    return goal


def test_each_kind_of_damage_is_named(sqlite_driver, goal):
    for message, damage in DAMAGE.items():
        stored = sqlite_driver.stored(goal)
        damage(stored.goal, stored.rows)
        assert message in "\n".join(check_goal(stored.goal, stored.rows))


def test_only_goals_that_changed_are_read_again(sqlite_driver, goal):
    database, checked = sqlite_driver.database, {}
    assert check_state(database, checked) == []
    with database.write() as connection:
        connection.execute(tables.backlog.update().values(running=0))
    assert (check_state(database, checked), len(check_state(database))) == ([], 1)
    with database.write() as connection:
        connection.execute(tables.backlog.update().values(running=1))
