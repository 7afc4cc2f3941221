"""Which task a claim gets: within the limits, by priority, in turn among tenants and goals, longest path first."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Set
from contextlib import AbstractContextManager
from functools import cached_property

from goalgraph_orchestrator.engine.attempts import claim, claim_again
from goalgraph_orchestrator.engine.flow import settle
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.records import Backlog, TaskRecord, goal_of
from goalgraph_orchestrator.engine.toolsets import lack_of, pass_on
from goalgraph_orchestrator.errors import Bulky
from goalgraph_orchestrator.store import backlog
from goalgraph_orchestrator.store.backlog import Total
from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_shared.contracts.protocol import Claim, Reply
from goalgraph_shared.contracts.work import Assignment
from goalgraph_shared.settings import Settings

_UNLIMITED = 10**9
_NOT_FOR_THIS_WORKER = Reply(verdict="wait")


class Capacity:
    def __init__(self, settings: Settings, totals: Iterable[Total] = ()) -> None:
        self._free_roles = {name: role.max_running for name, role in settings.roles.items() if role.max_running}
        self._free_tenants = {name: each.max_running for name, each in settings.tenants.items() if each.max_running}
        for total in totals:
            self.take(total.role, total.tenant, total.running)

    def locks_for(self, role: str, tenant: str) -> set[str]:
        limited = (("role", role, self._free_roles), ("tenant", tenant, self._free_tenants))
        return {f"{kind} {name}" for kind, name, free in limited if name in free}

    def keep_to(self, locks: set[str]) -> None:
        """Another replica may be using up whatever is not locked."""
        for kind, free in (("role", self._free_roles), ("tenant", self._free_tenants)):
            free.update({name: 0 for name in free if f"{kind} {name}" not in locks})

    def free(self, role: str, tenant: str) -> int:
        return max(0, min(self._free_roles.get(role, _UNLIMITED), self._free_tenants.get(tenant, _UNLIMITED)))

    def take(self, role: str, tenant: str, count: int = 1) -> None:
        if role in self._free_roles:
            self._free_roles[role] -= count
        if tenant in self._free_tenants:
            self._free_tenants[tenant] -= count


def _reserve(database: Database, connection: Connection, settings: Settings, candidates: list[Backlog]) -> Capacity:
    """A limit is locked only by the claims that may use some of it, so it slows no other tenant or role."""
    capacity, locks = Capacity(settings), set[str]()
    if limited := [(each.role, each.tenant) for each in candidates if capacity.locks_for(each.role, each.tenant)]:
        capacity = Capacity(settings, backlog.totals(connection))
        locks = {name for each in limited if capacity.free(*each) for name in capacity.locks_for(*each)}
    if locks:
        for name in sorted(locks):
            backlog.lock(database, connection, name)
        capacity = Capacity(settings, backlog.totals(connection))
    capacity.keep_to(locks)
    return capacity


def claimable(settings: Settings, totals: list[Total]) -> Counter[str]:
    """By role, the tasks that could start now."""
    counts: Counter[str] = Counter()
    for role in {total.role for total in totals}:
        capacity = Capacity(settings, totals)
        for total in (each for each in totals if each.role == role):
            count = min(total.ready, capacity.free(role, total.tenant))
            capacity.take(role, total.tenant, count)
            counts[role] += count
    return counts


class Turns:
    """Whose turn it is at one replica. Each keeps its own, so order is close with several."""

    def __init__(self) -> None:
        self.replica = secrets.token_hex(4)
        self._served: dict[tuple[str, str], int] = {}
        self._count = 0

    def last(self, role: str, tenant: str) -> int:
        return self._served.get((role, tenant), 0)

    def serve(self, role: str, tenant: str) -> None:
        self._count += 1
        self._served[role, tenant] = self._count


def _can_run(claimed: Claim, graph: Graph, task: TaskRecord) -> bool:
    versions = graph.world.catalogue.toolsets.get(claimed.role)
    if claimed.toolset is None or not versions:
        return True
    # A version that is not known yet comes with the worker's first heartbeat.
    return claimed.toolset in versions and lack_of(graph, task, versions[claimed.toolset]) is None


class Picker:
    """The claims of one batch. It names the goals to lock, and chooses among them once they are."""

    def __init__(
        self,
        database: Database,
        connection: Connection,
        settings: Settings,
        turns: Turns,
        claims: list[Claim],
        avoided: Set[str],
    ) -> None:
        self._connection, self._turns, self._avoided, self._now = connection, turns, avoided, database.now()
        self._tokens = backlog.tokens_by_ticket(connection, {each.ticket for each in claims}) if claims else {}
        wanted = Counter(
            each.role for each in claims if each.ticket not in self._tokens and each.role in settings.roles
        )
        found = {role: self._candidates(role, count) for role, count in wanted.items()}
        self._capacity = _reserve(database, connection, settings, [each for line in found.values() for each in line])
        self._picks: Counter[str] = Counter()
        self.goal_ids = set(map(goal_of, self._tokens.values()))
        if held_up := next(iter(self.goal_ids & avoided), None):
            raise Bulky(held_up)
        for role, count in wanted.items():
            open_ = [each for each in found[role] if self._capacity.free(role, each.tenant)]
            for only_suspects in (False, True):
                self.goal_ids.update(
                    [each.goal_id for each in open_ if (each.ready == each.suspect) == only_suspects][:count]
                )

    def pick(
        self,
        claimed: Claim,
        graphs: dict[str, Graph],
        new_secret: Callable[[], str],
        blaming: Callable[[str], AbstractContextManager[None]],
    ) -> Assignment | Reply | None:
        if (token := self._tokens.get(claimed.ticket)) is not None:
            return claim_again(graphs[goal_of(token)], token) if goal_of(token) in graphs else None
        role = claimed.role
        ready = [
            each
            for each in graphs.values()
            if each.index.ready.get(role)
            and role in each.world.catalogue.roles
            and self._capacity.free(role, each.goal.tenant)
        ]
        for graph in sorted(ready, key=lambda each: self._order(role, each)):
            with_suspects = graph.index.suspects[role] > 0 and claimed.worker not in self._suspect_holders
            if (name := graph.index.best_ready(role, with_suspects=with_suspects)) is not None:
                with blaming(graph.goal.id):
                    if not _can_run(claimed, graph, graph.tasks[name]):
                        if claimed.is_eager:
                            return None
                        pass_on(graph, graph.tasks[name])
                        settle(graph)
                        return _NOT_FOR_THIS_WORKER
                if graph.tasks[name].is_suspect:
                    self._suspect_holders.add(claimed.worker)
                self._capacity.take(role, graph.goal.tenant)
                self._turns.serve(role, graph.goal.tenant)
                self._picks[graph.goal.id] += 1
                with blaming(graph.goal.id):
                    assignment = claim(graph, graph.tasks[name], claimed, new_secret())
                self._tokens[claimed.ticket] = assignment.token
                return assignment
        return None

    @cached_property
    def _suspect_holders(self) -> set[str]:
        """A process holds at most one task that has lost a worker, or it would take its neighbours with it."""
        return backlog.suspect_holders(self._connection)

    def _order(self, role: str, graph: Graph) -> tuple[int, int, int, float, str]:
        goal = graph.goal
        return (
            -graph.brief.priority,
            self._turns.last(role, goal.tenant),
            self._picks[goal.id],
            goal.served_at,
            goal.id,
        )

    def _candidates(self, role: str, count: int) -> list[Backlog]:
        found = backlog.candidates(self._connection, role, count + len(self._avoided), self._turns.replica, self._now)
        found = [each for each in found if each[1].goal_id not in self._avoided]
        found.sort(key=lambda each: (-each[1].priority, each[0], self._turns.last(role, each[1].tenant)))
        return [entry for _, entry in found]
