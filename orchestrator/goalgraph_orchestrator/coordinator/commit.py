"""The shell around the engine: lock, load, apply, store, and tell the listeners. Commands commit together."""

import asyncio
import queue
import secrets
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

import structlog

from goalgraph_orchestrator.coordinator.cache import GraphCache
from goalgraph_orchestrator.coordinator.dispatch import Picker, Turns
from goalgraph_orchestrator.engine.flow import settle
from goalgraph_orchestrator.engine.goals import NewGoal, create, take_turn
from goalgraph_orchestrator.engine.graph import Graph, Outbox, World
from goalgraph_orchestrator.engine.records import GoalRecord, goal_of
from goalgraph_orchestrator.errors import Conflict, NotFound, StoreUnavailable
from goalgraph_orchestrator.store import backlog, commits, holds
from goalgraph_orchestrator.store.commits import Commit
from goalgraph_orchestrator.store.database import Connection, Database, Disconnected
from goalgraph_shared.contracts.protocol import Claim
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.contracts.work import Assignment
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.settings import Settings

log = structlog.get_logger()
Result = TypeVar("Result")
_MAX_BATCH = 500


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


Command = Change | NewGoal | Claim
"""A `NewGoal` gives the goal's id, and a `Claim` an assignment or None."""


@dataclass(frozen=True)
class Committed:
    """What one commit did to one goal. `graph` is valid only during the call that reports this."""

    graph: Graph
    outbox: Outbox

    @property
    def goal(self) -> GoalRecord:
        return self.graph.goal


Listener = Callable[[Sequence[Committed]], None]
"""Called after each commit, on the coordinator's thread, so it must not block."""


class Coordinator:
    """`execute` is for one thread at a time. Several coordinators may share a PostgreSQL."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self.database, self.settings = database, settings
        self.catalogue, self.catalogue_changed_at = Catalogue(settings.roles), 0.0
        self.durations: dict[tuple[str, str | None], float] = {}
        self.listeners: list[Listener] = []
        self.recorders: list[Callable[[Connection, Sequence[Committed]], None]] = []
        """Called inside each transaction, to store what must stand or fall with it."""
        self.new_secret: Callable[[], str] = lambda: secrets.token_urlsafe(18)
        self._cache, self._turns = GraphCache(), Turns()

    def world(self) -> World:
        return World(self.database.now(), self.settings, self.catalogue, self.durations, self.catalogue_changed_at)

    def execute(self, commands: Sequence[Command]) -> list[Any]:
        """Commit the commands together. Each gets its result, or its exception; one bad command fails alone."""
        try:
            results, committed = self._commit(commands)
        except Exception as error:
            if len(commands) > 1 and not isinstance(error, Disconnected):
                return [result for command in commands for result in self.execute([command])]
            if not isinstance(error, StoreUnavailable):
                log.exception("a command failed")
            return [error] * len(commands)
        for listener in self.listeners if committed else ():
            try:
                listener(committed)
            except Exception:
                log.exception("a listener failed; the commit stands")
        return results

    def _commit(self, commands: Sequence[Command]) -> tuple[list[Any], list[Committed]]:
        claims = [command for command in commands if isinstance(command, Claim)]
        results: list[Any] = [None] * len(commands)
        with self.database.write() as connection:
            picker = Picker(self.database, connection, self.settings, self._turns, claims)
            if turns := {each.goal_id for each in commands if isinstance(each, Turn)}:
                # Two replicas that each saw the key free would each start a goal.
                backlog.lock(self.database, connection, "turns")
                turns = holds.still_next(connection, turns)
            named = {
                each.goal_id if isinstance(each, Change) else each.id
                for each in commands
                if not isinstance(each, Claim)
            }
            versions = commits.lock_goals(connection, picker.goal_ids | named)
            world = self.world()
            graphs = {name: self._cache.take(connection, name, version, world) for name, version in versions.items()}
            for place, command in enumerate(commands):
                if isinstance(command, NewGoal):
                    results[place] = self._create(connection, command, graphs, world)
                elif isinstance(command, Change) and (not isinstance(command, Turn) or command.goal_id in turns):
                    results[place] = self._change(command, graphs.get(command.goal_id))
            # Claims come last, so that they see what this batch made ready.
            for place, command in enumerate(commands):
                if isinstance(command, Claim):
                    results[place] = picker.pick(command, graphs, self.new_secret)
            committed = [Committed(graph, graph.take_outbox()) for graph in graphs.values() if graph.outbox.changes]
            commits.store(
                connection,
                [
                    Commit(each.goal, each.outbox.rows, None if each.goal.id in versions else each.graph.brief)
                    for each in committed
                ],
            )
            for recorder in self.recorders:
                recorder(connection, committed)
            for result in results:
                if isinstance(result, Assignment) and graphs[goal_of(result.token)].tasks[result.task_id].steps:
                    result.journal = commits.load_journal(connection, result.goal_id, result.task_id, result.round)
        for graph in graphs.values():
            self._cache.keep(graph)
        return results, committed

    def _create(self, connection: Connection, new: NewGoal, graphs: dict[str, Graph], world: World) -> str | Conflict:
        if new.id in graphs:
            return new.id  # An earlier commit succeeded, but reported failure.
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
        settle(graph)
        return result


class GroupCommit:
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self._waiting: queue.SimpleQueue[tuple[Sequence[Command], Future[list[Any]]] | None] = queue.SimpleQueue()
        self._closing, self._is_closed = threading.Lock(), False
        self._thread = threading.Thread(target=self._commit_forever, name="coordinator", daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return self._waiting.qsize()

    def submit(self, commands: Sequence[Command]) -> Future[list[Any]]:
        """For each command its result, or its exception."""
        future: Future[list[Any]] = Future()
        future.set_running_or_notify_cancel()  # A caller that goes away does not take its command back.
        with self._closing:
            if self._is_closed:  # A thread that waits for the result would keep the process from ending.
                future.set_result([StoreUnavailable("the service is stopping")] * len(commands))
            else:
                self._waiting.put((commands, future))
        return future

    async def run(self, command: Command) -> Any:
        [result] = await asyncio.wrap_future(self.submit([command]))
        if isinstance(result, Exception):
            raise result
        return result

    async def change(self, goal_id: str, transition: Callable[[Graph], Result], tenant: str | None = None) -> Result:
        result: Result = await self.run(Change(goal_id, transition, tenant))
        return result

    def close(self) -> None:
        with self._closing:
            self._is_closed = True
            self._waiting.put(None)
        self._thread.join(10)

    def _commit_forever(self) -> None:
        while (first := self._waiting.get()) is not None:
            batch, commands = [first], list(first[0])
            while len(commands) < _MAX_BATCH and not self._waiting.empty():
                if (more := self._waiting.get()) is None:
                    self._waiting.put(None)
                    break
                batch.append(more)
                commands += more[0]
            results = iter(self._coordinator.execute(commands))
            for own, future in batch:
                future.set_result([next(results) for _ in own])
