"""Which task a claim gets: within the limits, by priority, in turn among tenants and goals, longest path first."""

import secrets
from collections import Counter
from collections.abc import Callable, Set
from functools import cached_property

from goalgraph_orchestrator.coordinator.blame import blaming
from goalgraph_orchestrator.coordinator.capacity import reserve
from goalgraph_orchestrator.engine.attempts import claim, claim_again
from goalgraph_orchestrator.engine.flow import settle
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.records import Backlog, TaskRecord, goal_of
from goalgraph_orchestrator.engine.toolsets import lack_of, pass_on
from goalgraph_orchestrator.errors import NeedsSideThread
from goalgraph_orchestrator.store import backlog
from goalgraph_orchestrator.store.backlog import Candidate
from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_shared.contracts.protocol import Claim, Reply
from goalgraph_shared.contracts.work import Assignment
from goalgraph_shared.settings import Settings

_NOT_FOR_THIS_WORKER = Reply(status="other_toolset")


class Rotation:
    """The order in which one replica has served the tenants of each role.

    Each replica keeps its own, so with several replicas the order is only roughly fair.
    """

    def __init__(self) -> None:
        self.replica = secrets.token_hex(4)
        self._last_served: dict[tuple[str, str], int] = {}
        self._claims = 0

    def last_served(self, role: str, tenant: str) -> int:
        """The tenant with the lowest number has waited longest."""
        return self._last_served.get((role, tenant), 0)

    def serve(self, role: str, tenant: str) -> None:
        self._claims += 1
        self._last_served[role, tenant] = self._claims


class Picker:
    """Serves the claims of one batch. It names the goals to lock in `goal_ids`, and then picks among their tasks."""

    def __init__(
        self,
        database: Database,
        connection: Connection,
        settings: Settings,
        rotation: Rotation,
        claims: list[Claim],
        passed_over: Set[str],
        left_alone: Set[str],
    ) -> None:
        self._connection = connection
        self._rotation = rotation
        self._passed_over = passed_over | left_alone
        self._left_alone = left_alone
        self._now = database.now()
        self._picks_by_goal: Counter[str] = Counter()
        # A claim whose reply was lost comes again with the same ticket, and must get the same attempt.
        self._tokens_by_ticket = backlog.tokens_by_ticket(connection, {each.ticket for each in claims})
        self.goal_ids = set(map(goal_of, self._tokens_by_ticket.values()))
        if held_up := self.goal_ids & passed_over:
            raise NeedsSideThread(min(held_up))

        new_claims = [each for each in claims if each.ticket not in self._tokens_by_ticket]
        claims_by_role = Counter(each.role for each in new_claims if each.role in settings.roles)
        candidates = {role: self._candidates(role, count) for role, count in claims_by_role.items()}
        all_candidates = [each for of_role in candidates.values() for each in of_role]
        self._capacity = reserve(database, connection, settings, all_candidates, left_alone)
        for role, count in claims_by_role.items():
            self.goal_ids.update(self._best_goals(candidates[role], count))

    def pick(
        self, claimed: Claim, graphs: dict[str, Graph], new_secret: Callable[[], str]
    ) -> Assignment | Reply | None:
        token = self._tokens_by_ticket.get(claimed.ticket)
        if token is not None:
            if goal_of(token) not in graphs:
                return None
            return claim_again(graphs[goal_of(token)], token)
        ready = [graph for graph in graphs.values() if self._may_start(claimed.role, graph)]
        for graph in sorted(ready, key=lambda each: self._rank(claimed.role, each)):
            task = self._best_task(claimed, graph)
            if task is None:
                continue
            with blaming(graph.goal.id):
                if not _can_run(claimed, graph, task):
                    return _leave_to_another(claimed, graph, task)
                return self._assign(claimed, graph, task, new_secret())
        return None

    def _candidates(self, role: str, count: int) -> list[Backlog]:
        """The goals that seem to have ready tasks for the role, best first."""

        def rank(candidate: Candidate) -> tuple[int, int, int]:
            entry = candidate.entry
            return -entry.priority, candidate.place, self._rotation.last_served(role, entry.tenant)

        wanted = count + len(self._passed_over)
        found = backlog.candidates(self._connection, role, wanted, self._rotation.replica, self._now)
        return [each.entry for each in sorted(found, key=rank) if each.entry.goal_id not in self._passed_over]

    def _best_goals(self, candidates: list[Backlog], count: int) -> list[str]:
        """Not every worker may take a suspect task, so goals that have no other ready task are counted apart."""
        within_limits = [each for each in candidates if self._capacity.free(each.role, each.tenant)]
        ordinary = [each.goal_id for each in within_limits if each.ready != each.suspect]
        only_suspect = [each.goal_id for each in within_limits if each.ready == each.suspect]
        return ordinary[:count] + only_suspect[:count]

    def _may_start(self, role: str, graph: Graph) -> bool:
        if graph.goal.id in self._left_alone:
            return False
        if not graph.index.ready.get(role) or role not in graph.world.catalogue.roles:
            return False
        return self._capacity.free(role, graph.goal.tenant) > 0

    def _rank(self, role: str, graph: Graph) -> tuple[int, int, int, float, str]:
        goal = graph.goal
        tenant_served = self._rotation.last_served(role, goal.tenant)
        return -graph.brief.priority, tenant_served, self._picks_by_goal[goal.id], goal.served_at, goal.id

    def _best_task(self, claimed: Claim, graph: Graph) -> TaskRecord | None:
        """A process holds at most one task that has lost a worker, or that task could take the others with it."""
        with_suspects = graph.index.suspects[claimed.role] > 0 and claimed.worker not in self._suspect_holders
        task_id = graph.index.best_ready(claimed.role, with_suspects=with_suspects)
        if task_id is None:
            return None
        return graph.tasks[task_id]

    def _assign(self, claimed: Claim, graph: Graph, task: TaskRecord, secret: str) -> Assignment:
        if task.launch.is_suspect:
            self._suspect_holders.add(claimed.worker)
        self._capacity.take(claimed.role, graph.goal.tenant)
        self._rotation.serve(claimed.role, graph.goal.tenant)
        self._picks_by_goal[graph.goal.id] += 1
        assignment = claim(graph, task, claimed, secret)
        self._tokens_by_ticket[claimed.ticket] = assignment.token
        return assignment

    @cached_property
    def _suspect_holders(self) -> set[str]:
        return backlog.suspect_holders(self._connection)


def _can_run(claimed: Claim, graph: Graph, task: TaskRecord) -> bool:
    versions = graph.world.catalogue.toolsets.get(claimed.role)
    if not versions:
        return True
    toolset = versions.get(claimed.toolset or "")
    if toolset is None:  # The worker's first heartbeat will bring its version.
        return False
    return lack_of(graph, task, toolset) is None


def _leave_to_another(claimed: Claim, graph: Graph, task: TaskRecord) -> Reply | None:
    if claimed.is_eager:  # This claim has used up no ticket, so the task still has its own.
        return None
    pass_on(graph, task)
    settle(graph)
    return _NOT_FOR_THIS_WORKER
