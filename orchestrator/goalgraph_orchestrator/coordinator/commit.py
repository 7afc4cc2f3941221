"""The shell around the engine: lock, load, apply, store, and tell the listeners. Commands commit together."""

import math
import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import structlog

from goalgraph_orchestrator.coordinator.cache import GraphCache
from goalgraph_orchestrator.coordinator.dispatch import Picker, Turns
from goalgraph_orchestrator.engine.flow import settle
from goalgraph_orchestrator.engine.goals import NewGoal, create, set_aside, take_turn
from goalgraph_orchestrator.engine.graph import Graph, Outbox, World
from goalgraph_orchestrator.engine.records import GoalRecord
from goalgraph_orchestrator.errors import Bulky, Conflict, NotFound, StoreUnavailable, TooNew, Unreadable, Unstorable
from goalgraph_orchestrator.store import backlog, commits, holds, wrecks
from goalgraph_orchestrator.store.commits import Commit, Locked
from goalgraph_orchestrator.store.database import Connection, Database, Disconnected
from goalgraph_shared.contracts.protocol import Claim
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.contracts.work import Assignment
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.settings import Settings
from goalgraph_shared.text import describe_error

log = structlog.get_logger()
MAX_STRIKES = 3
_PASS_OVER_SECONDS = 5.0


@dataclass(frozen=True)
class Change:
    """Apply a transition to one goal, under its lock. Its result is what the transition returns."""

    goal_id: str
    transition: Callable[[Graph], Any]
    tenant: str | None = None
    """If given, a goal of another tenant does not exist."""


@dataclass(frozen=True)
class Turn(Change):
    """Start a goal that is queued for its concurrency key, if it is still next."""

    transition: Callable[[Graph], Any] = take_turn


@dataclass(frozen=True)
class Routine(Change):
    """From a worker, a timer or a preparation. It comes again until it is answered, so it must not fail for ever."""

    is_for_ended: bool = False
    """Otherwise a goal that has ended does not exist, and is not loaded."""


@dataclass(frozen=True)
class _Salvage(Change):
    """Its transition gets the goal without its tasks."""


Command = Change | NewGoal | Claim
"""A `NewGoal` gives the goal's id, and a `Claim` an assignment or None."""


def goal_named(command: Command) -> str | None:
    return command.goal_id if isinstance(command, Change) else command.id if isinstance(command, NewGoal) else None


@dataclass(frozen=True)
class Committed:
    """What one commit did to one goal. `graph` is valid only during the call that reports this."""

    graph: Graph
    outbox: Outbox

    @property
    def goal(self) -> GoalRecord:
        return self.graph.goal


Listener = Callable[[Sequence[Committed]], None]
"""Called after each commit, on the thread that made it, so it must not block."""


class _Blamed(Exception):
    """Names the goal whose records or rules raised its cause."""


@contextmanager
def _blaming(goal_id: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, StoreUnavailable) and not isinstance(error, TooNew):
            raise
        raise _Blamed(goal_id) from error


class Coordinator:
    """One thread calls `execute`, and another may for the goals in `busy`. Several may share a PostgreSQL."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self.database, self.settings = database, settings
        self.catalogue, self.catalogue_changed_at = Catalogue(settings.roles), 0.0
        self.durations: dict[tuple[str, str | None], float] = {}
        self.listeners: list[Listener] = []
        self.recorders: list[Callable[[Connection, Sequence[Committed]], None]] = []
        """Called inside each transaction, to store what must stand or fall with it."""
        self.new_secret: Callable[[], str] = lambda: secrets.token_urlsafe(18)
        self.busy: frozenset[str] = frozenset()
        """Goals that are being changed on the side. Claims pass over them."""
        self._too_new: dict[str, float] = {}
        self._strikes: Counter[str] = Counter()
        self._cache, self._turns = GraphCache(), Turns()

    def world(self, max_events: float = math.inf) -> World:
        now = self.database.now()
        return World(now, self.settings, self.catalogue, self.durations, self.catalogue_changed_at, max_events)

    def execute(self, commands: Sequence[Command], max_events: float = math.inf) -> list[Any]:
        """Commit the commands together. Each gets its result, or its exception; one bad command fails alone."""
        try:
            results, committed = self._commit(commands, max_events)
        except Exception as error:
            if len(commands) > 1 and not isinstance(error, Disconnected):
                return [result for command in commands for result in self.execute([command], max_events)]
            if isinstance(error, Unstorable) and isinstance(commands[0], Routine):
                return [self._deal_with(commands[0].goal_id, error, commands[0])]
            if isinstance(error, _Blamed):
                return [self._deal_with(error.args[0], error.__cause__, commands[0])]
            if not isinstance(error, StoreUnavailable):
                log.exception("a command failed")
            return [error] * len(commands)
        self._tell(committed)
        return results

    def _tell(self, committed: list[Committed]) -> None:
        for listener in self.listeners if committed else ():
            try:
                listener(committed)
            except Exception:
                log.exception("a listener failed; the commit stands")

    def _deal_with(self, goal_id: str, error: BaseException | None, command: Command) -> BaseException | None:
        """Claims and timers would meet this goal again and again, so it is taken out of their way."""
        if isinstance(error, TooNew):
            self._too_new[goal_id] = self.database.now() + _PASS_OVER_SECONDS
            return error
        log.error("a command failed", goal=goal_id, exc_info=error)
        if isinstance(command, Claim | Routine):
            self._strikes[goal_id] += 1
        if isinstance(error, Unreadable) or self._strikes[goal_id] >= MAX_STRIKES:
            del self._strikes[goal_id]
            log.error("a goal keeps breaking the coordinator, and is set aside", goal=goal_id)
            transition = partial(set_aside, cause=describe_error(error) if error else "")
            for kind in (Routine, _Salvage):
                with suppress(_Blamed, StoreUnavailable, Unstorable):
                    self._tell(self._commit([kind(goal_id, transition)], math.inf)[1])
                    break
        return error

    def _commit(self, commands: Sequence[Command], max_events: float) -> tuple[list[Any], list[Committed]]:
        claims = [command for command in commands if isinstance(command, Claim)]
        # SQLite has one lock for all goals, so work on the side takes it only to write.
        is_optimistic = self.database.is_sqlite and goal_named(commands[0]) in self.busy
        with ExitStack() as transaction:
            connection = transaction.enter_context(self.database.read() if is_optimistic else self.database.write())
            now = self.database.now()
            avoided = self.busy | {name for name, until in list(self._too_new.items()) if until > now}
            picker = Picker(self.database, connection, self.settings, self._turns, claims, avoided)
            if turns := {each.goal_id for each in commands if isinstance(each, Turn)}:
                # Two replicas that each saw the key free would each start a goal.
                backlog.lock(self.database, connection, "turns")
                turns = holds.still_next(connection, turns)
            locked = commits.lock_goals(connection, picker.goal_ids | set(filter(None, map(goal_named, commands))))
            world = self.world(max_events)
            graphs = self._load(connection, commands, picker.goal_ids, locked, world)
            results: list[Any] = [None] * len(commands)
            for place, command in enumerate(commands):
                if isinstance(command, NewGoal):
                    is_stored = command.id in locked  # An earlier commit succeeded, but reported failure.
                    results[place] = command.id if is_stored else self._create(connection, command, graphs, world)
                elif isinstance(command, Change) and (not isinstance(command, Turn) or command.goal_id in turns):
                    with _blaming(command.goal_id):
                        results[place] = self._change(command, graphs.get(command.goal_id))
            # Claims come last, so that they see what this batch made ready.
            for place, command in enumerate(commands):
                if isinstance(command, Claim):
                    results[place] = picker.pick(command, graphs, self.new_secret, _blaming)
            committed = [Committed(graph, graph.take_outbox()) for graph in graphs.values() if graph.outbox.changes]
            with _blaming(committed[0].goal.id) if len(committed) == 1 and locked else nullcontext():
                rows = commits.as_rows(
                    [
                        Commit(each.goal, each.outbox.rows, None if each.goal.id in locked else each.graph.brief)
                        for each in committed
                    ],
                    self._turns.replica,
                )
            if is_optimistic:
                connection = transaction.enter_context(self.database.write())
                if commits.lock_goals(connection, locked) != locked:
                    raise StoreUnavailable("the goal was changed or deleted meanwhile")
            self._store(connection, rows, committed, results)
        for graph in graphs.values():
            # What is sent again after work on the side must find the goal loaded.
            if graph.tasks and (not graph.has_ended or graph.goal.id in self.busy):
                self._cache.keep(graph)
        return results, committed

    def _load(
        self,
        connection: Connection,
        commands: Sequence[Command],
        claimed: set[str],
        locked: dict[str, Locked],
        world: World,
    ) -> dict[str, Graph]:
        wanted = {name for name in claimed if name in locked and locked[name].ended_at is None}
        for change in (each for each in commands if isinstance(each, Change) and each.goal_id in locked):
            goal = locked[change.goal_id]
            if isinstance(change, _Salvage):
                return {} if goal.ended_at else {change.goal_id: wrecks.salvage(connection, change.goal_id, world)}
            is_late = goal.ended_at is not None and isinstance(change, Routine) and not change.is_for_ended
            if change.tenant in (None, goal.tenant) and not is_late:
                wanted.add(change.goal_id)
        graphs: dict[str, Graph] = {}
        try:
            for name in sorted(wanted):
                with _blaming(name):
                    graphs[name] = self._cache.take(connection, name, locked[name].version, world)
        except Exception:
            for untouched in graphs.values():
                self._cache.keep(untouched)
            raise
        return graphs

    def _store(
        self, connection: Connection, rows: commits.Writes, committed: list[Committed], results: list[Any]
    ) -> None:
        commits.store(connection, rows)
        for recorder in self.recorders:
            recorder(connection, committed)
        graphs = {each.goal.id: each.graph for each in committed}
        for result in results:
            if isinstance(result, Assignment) and graphs[result.goal_id].tasks[result.task_id].steps:
                with _blaming(result.goal_id):
                    result.journal = commits.load_journal(connection, result.goal_id, result.task_id, result.round)

    def _create(self, connection: Connection, new: NewGoal, graphs: dict[str, Graph], world: World) -> str | Conflict:
        if new.id in graphs:
            return new.id
        if new.plan is not None and len(new.plan.tasks) > world.max_events / 2:
            raise Bulky(new.id)
        if (key := new.idempotency_key) is not None:
            in_batch = (
                each.goal
                for each in graphs.values()
                if (each.goal.tenant, each.goal.idempotency_key) == (new.tenant, key)
            )
            if earlier := next(in_batch, None) or commits.goal_with_key(connection, new.tenant, key):
                if earlier.fingerprint != new.fingerprint:
                    return Conflict(
                        f"the idempotency key belongs to {earlier.id}, a different submission; use a new key"
                    )
                return earlier.id
        graphs[new.id] = create(new, world)
        settle(graphs[new.id])
        return new.id

    def _change(self, change: Change, graph: Graph | None) -> Any:
        if graph is None or change.tenant not in (None, graph.goal.tenant):
            return NotFound("goal", change.goal_id)
        before = graph.outbox.changes
        try:
            result = change.transition(graph)
        except (InvalidInput, NotFound, Conflict) as refusal:
            if graph.outbox.changes != before:
                raise
            return refusal
        if graph.tasks:
            settle(graph)
        return result
