"""What a task costs, in counts. Times belong to the benchmarks."""

from functools import partial

import pytest
from sqlalchemy import event

from benchmarks.speed.workloads import chain, fan
from goalgraph_orchestrator.coordinator.commands import Change
from goalgraph_orchestrator.coordinator.commit import Coordinator
from goalgraph_orchestrator.engine.goals import NewGoal
from goalgraph_orchestrator.engine.reports import finish
from goalgraph_orchestrator.store import statements
from goalgraph_orchestrator.store.database import Database
from goalgraph_orchestrator.store.schema import migrate
from goalgraph_orchestrator.store.statements import run
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.protocol import Claim
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.contracts.submission import Brief
from goalgraph_shared.contracts.work import Report
from goalgraph_shared.settings import Settings
from tests.support import tool_task


class Counted:
    """A coordinator whose statements and written rows are counted."""

    def __init__(self, database_url, monkeypatch):
        self.database = Database(database_url)
        migrate(self.database)
        self.coordinator = Coordinator(self.database, Settings())
        self.statements, self.rows, self.tickets = [], [], iter(range(10**9))
        event.listen(self.database.engine, "before_cursor_execute", lambda *call: self.statements.append(call[2]))
        monkeypatch.setattr(statements, "run", self._run)
        self.coordinator.listeners.append(
            lambda done: self.rows.extend(name for each in done for name in each.outbox.rows.tasks)
        )

    def _run(self, connection, sql, *values, **options):
        self.statements.append(sql)
        return run(connection, sql, *values, **options)

    def start(self, graph):
        tasks = [
            tool_task(name, "calculate", role="analyst", needs=needs, estimate_seconds=seconds)
            for name, needs, seconds in graph
        ]
        self.coordinator.execute([NewGoal("g_1", "default", "test", Brief(), Plan(tasks=tasks), {})])
        self.statements.clear()
        self.rows.clear()

    def work(self, slots):
        claims = [Claim(op="claim", role="analyst", ticket=str(next(self.tickets)), worker="w") for _ in range(slots)]
        assignments = self.coordinator.execute(claims)
        report = Report(outcome="succeeded")
        self.coordinator.execute(
            [Change("g_1", partial(finish, token=each.token, report=report)) for each in assignments]
        )
        return [each.task_id for each in assignments]


@pytest.fixture
def counted(database_url, monkeypatch):
    counted = Counted(database_url, monkeypatch)
    yield counted
    counted.database.close()


@pytest.mark.parametrize("length", [3, 3_000])
def test_a_hop_costs_the_same_few_statements_and_rows_in_any_plan(counted, length):
    counted.start(chain(length))
    counted.work(1)
    assert 0 < len(counted.statements) <= (14 if counted.database.is_sqlite else 6)
    assert counted.rows == ["t0", "t0", "t1"]


def test_tasks_that_arrive_together_share_their_statements(counted):
    counted.start(fan(500))
    counted.work(100)
    assert 0 < len(counted.statements) <= (14 if counted.database.is_sqlite else 6)
    assert "join" not in counted.rows


def test_the_longest_remaining_path_goes_first(counted):
    counted.start([("long", [], 5), ("quick", [], 1), ("short", [], 2), ("behind_quick", ["quick"], 9)])
    assert [counted.work(1) for _ in range(4)] == [["quick"], ["behind_quick"], ["long"], ["short"]]


@pytest.mark.parametrize(
    ("seconds_since_the_last_role", "allowed", "is_ready"), [(1, None, False), (60, None, True), (1, ["writer"], True)]
)
def test_planning_does_not_wait_for_a_role_that_is_not_coming(counted, seconds_since_the_last_role, allowed, is_ready):
    coordinator = counted.coordinator
    coordinator.catalogue = Catalogue(coordinator.settings.roles, {"writer": {}})
    coordinator.catalogue_changed_at = counted.database.now() - seconds_since_the_last_role
    coordinator.execute([NewGoal("g_1", "default", "test", Brief(goal="Write", allow={"roles": allowed}), None, {})])
    [assignment] = coordinator.execute([Claim(op="claim", role="planner", ticket="1", worker="w")])
    assert (assignment is not None) == is_ready
