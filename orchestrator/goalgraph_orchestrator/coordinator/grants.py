"""An attempt's token opens only the blobs of its own assignment."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from weakref import WeakValueDictionary

from goalgraph_orchestrator.coordinator.cache import GraphCache
from goalgraph_orchestrator.engine.attempts import assignment_of
from goalgraph_orchestrator.engine.graph import Graph, World
from goalgraph_orchestrator.engine.inputs import evidence_for
from goalgraph_orchestrator.engine.preparations import Evidence
from goalgraph_orchestrator.engine.records import goal_of
from goalgraph_orchestrator.errors import NotFound
from goalgraph_orchestrator.files.layers import add_layer
from goalgraph_orchestrator.files.storage import load_changes, load_tree
from goalgraph_orchestrator.store import commits, queries
from goalgraph_orchestrator.store.blobs import TenantBlobs
from goalgraph_orchestrator.store.stores import Stores
from goalgraph_shared.contracts.files import Layer
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.views import ENDED_GOAL_STATES
from goalgraph_shared.contracts.work import Assignment, Report, Step
from goalgraph_shared.file_view import View
from goalgraph_shared.paths import Scope, clean_path
from goalgraph_shared.problems import InvalidInput

_FRESH_SECONDS = 2.0
_COPY_SECONDS = 30.0
_MAX_GRANTS = 2_000


@dataclass(frozen=True)
class Grant:
    tenant: str
    storage: TenantBlobs
    assignment: Assignment
    is_live: bool
    blobs: set[str | None]
    evidence: Evidence
    made_at: float

    def opens(self, name: str, path: str | None) -> bool:
        if not self.is_live or name in self.blobs or name in self.evidence.blobs:
            return self.is_live
        files = self.assignment.files
        view = View(load_tree(self.storage, files.tree), load_changes(self.storage, files.changes), files.reads)
        entry = view.get(path) if path else None
        return entry is not None and entry.hash == name

    def accept_layer(self, layer: Layer) -> str:
        assignment, writes = self.assignment, Scope(self.assignment.files.writes)
        for path in layer:
            if clean_path(path) != path or not writes.allows(path):
                raise InvalidInput(f"the task may not write {path!r}")
        _require_blobs(self.storage, [each.hash for each in layer.values() if each])
        return add_layer(self.storage, assignment.files.changes, layer, assignment.task_id, assignment.round)


def _require_blobs(storage: TenantBlobs, names: list[str]) -> None:
    for name in names:
        if storage.size(name) is None:
            raise InvalidInput(f"the blob {name} was never uploaded")


class Grants:
    """Works from copies of the goals that are its own, so it takes no lock and never waits for a commit."""

    def __init__(self, stores: Stores, world: Callable[[], World]) -> None:
        self._stores, self._world = stores, world
        self._copies = GraphCache(_COPY_SECONDS)
        self._readers: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._grants: OrderedDict[str, Grant] = OrderedDict()
        self._tenants: OrderedDict[str, str] = OrderedDict()
        self._uploads: OrderedDict[tuple[str, str], None] = OrderedDict()

    async def get(self, token: str, *, fresh: bool = False) -> Grant:
        grant = self._grants.get(token)
        if fresh or grant is None or time.monotonic() - grant.made_at > _FRESH_SECONDS:
            async with self._readers.setdefault(goal_of(token), asyncio.Lock()):
                grant = self._grants[token] = await asyncio.to_thread(self._make, token)
            if len(self._grants) > _MAX_GRANTS:
                self._grants.popitem(last=False)
        return grant

    async def storage_of(self, token: str) -> TenantBlobs:
        """Also of an attempt or a goal that has ended, which is not loaded for this."""
        if (tenant := self._tenants.get(token)) is None:
            tenant = self._tenants[token] = await self._stores.read(partial(queries.tenant_of_attempt, token=token))
            if len(self._tenants) > _MAX_GRANTS:
                self._tenants.popitem(last=False)
        return self._stores.blobs.of(tenant)

    async def accept(self, token: str, report: Report) -> str | None:
        """Check what the report refers to, and return the change set that it makes. Only files need the goal."""
        if report.output and report.output.blob and (token, report.output.blob) not in self._uploads:
            await asyncio.to_thread(_require_blobs, await self.storage_of(token), [report.output.blob])
        return await asyncio.to_thread((await self.get(token)).accept_layer, report.layer) if report.layer else None

    def note_upload(self, token: str, name: str) -> None:
        """It is kept while its attempt lives, so the report that names it holds up no batch for a look."""
        self._uploads[token, name] = None
        if len(self._uploads) > _MAX_GRANTS:
            self._uploads.popitem(last=False)

    def _make(self, token: str) -> Grant:
        goal_id = goal_of(token)
        with self._stores.database.snapshot() as connection:
            if (stored := queries.versions(connection, [goal_id]).get(goal_id)) is None or stored[
                1
            ] in ENDED_GOAL_STATES:
                raise NotFound("attempt", "with this token")
            graph = self._copies.take(connection, goal_id, stored[0], self._world())
            try:
                tenant, assignment, is_live, steps = _look_up(token, graph)
                evidence = evidence_for(graph, graph.tasks[assignment.task_id])
            finally:
                self._copies.keep(graph)
            steps += commits.load_journal(connection, goal_id, assignment.task_id, assignment.round)
        blobs = _named_blobs(assignment, steps)
        return Grant(tenant, self._stores.blobs.of(tenant), assignment, is_live, blobs, evidence, time.monotonic())


def _look_up(token: str, graph: Graph) -> tuple[str, Assignment, bool, list[Step]]:
    if (attempt := graph.attempts.get(token)) is None:
        raise NotFound("attempt", "with this token")
    effects = (graph.effects[key] for key in graph.effects_of.get(attempt.task, ()))
    outcomes = [effect.outcome for effect in effects if effect.outcome]
    return graph.goal.tenant, assignment_of(graph, attempt), attempt.outcome is None, outcomes


def _named_blobs(assignment: Assignment, steps: list[Step]) -> set[str | None]:
    values: list[Value | None] = [assignment.item, *assignment.variables.values()]
    values += [each.value for each in assignment.inputs.values()]
    values += [each.output for each in assignment.planning.progress] if assignment.planning else []
    values += [value for step in steps for value in (step.args, step.result)]
    names = {assignment.files.tree, assignment.files.changes, *(value.blob for value in values if value)}
    names |= {entry.hash for step in steps for entry in step.writes.values() if entry}
    names |= {name for step in steps for name in step.pictures.values()}
    return names | {read.hash for step in steps for read in step.reads if read.kind in ("file", "page")}
