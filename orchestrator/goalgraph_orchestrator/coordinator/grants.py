"""An attempt's token opens only the blobs of its own assignment."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from weakref import WeakValueDictionary

from cachetools import FIFOCache, TTLCache

from goalgraph_orchestrator.coordinator.cache import GraphCache
from goalgraph_orchestrator.engine.assignments import assignment_of
from goalgraph_orchestrator.engine.graph import Graph, World
from goalgraph_orchestrator.engine.inputs import evidence_for
from goalgraph_orchestrator.engine.preparations import Evidence
from goalgraph_orchestrator.engine.records import goal_of
from goalgraph_orchestrator.errors import NotFound
from goalgraph_orchestrator.files.layers import add_layer
from goalgraph_orchestrator.files.storage import load_changes, load_tree
from goalgraph_orchestrator.provenance.recording import load_recording
from goalgraph_orchestrator.store import commits, queries
from goalgraph_orchestrator.store.blobs import TenantBlobs
from goalgraph_orchestrator.store.database import Connection
from goalgraph_orchestrator.store.stores import Stores
from goalgraph_shared.contracts.files import Layer
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.protocol import ToolCall
from goalgraph_shared.contracts.views import ENDED_GOAL_STATES
from goalgraph_shared.contracts.work import Assignment, FailedDraft, Report, Step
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
    """The blobs that the assignment and its journal name."""
    evidence: Evidence
    recording: str | None = None
    """The blob with a replay's recorded calls."""

    def opens(self, name: str, path: str | None) -> bool:
        if not self.is_live:
            return False
        if name in self.blobs or name in self.evidence.blobs:
            return True
        if path and self._is_content_of(path, name):
            return True
        return self._is_in_draft(name) or self._is_in_recording(name)

    def recorded_outcome(self, call: ToolCall) -> Step | None:
        if self.recording is None or call.tool not in self.assignment.tools:
            return None
        return load_recording(self.storage, self.recording).outcome_of(self.assignment.task_id, call)

    def _is_in_recording(self, name: str) -> bool:
        """A task may ask for any recorded call of its tools, and reads the outcome before its journal has it."""
        if self.recording is None:
            return False
        records = load_recording(self.storage, self.recording).records
        steps = [record.step for record in records if record.step.name in self.assignment.tools]
        return name in _named_blobs(self.assignment, steps)

    def _is_content_of(self, path: str, name: str) -> bool:
        """Whether the task may read this path, and finds this blob there."""
        files = self.assignment.files
        view = View(load_tree(self.storage, files.tree), load_changes(self.storage, files.changes), files.reads)
        entry = view.get(path)
        return entry is not None and entry.hash == name

    def _is_in_draft(self, name: str) -> bool:
        if self.assignment.draft is None:
            return False
        base = load_changes(self.storage, self.assignment.files.changes)
        drafted = load_changes(self.storage, self.assignment.draft.changes)
        own = (version.entry for path, version in drafted.items() if version != base.get(path))
        return any(entry is not None and entry.hash == name for entry in own)

    def accept_layer(self, layer: Layer) -> str:
        assignment = self.assignment
        writes = Scope(assignment.files.writes)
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
    """Grants are made from copies of the goals, so making one takes no lock and never waits for a commit."""

    def __init__(self, stores: Stores, world: Callable[[], World]) -> None:
        self._stores = stores
        self._world = world
        self._copies = GraphCache(_COPY_SECONDS)
        self._locks_by_goal: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._grants: TTLCache[str, Grant] = TTLCache(_MAX_GRANTS, _FRESH_SECONDS)
        self._tenants_by_token: FIFOCache[str, str] = FIFOCache(_MAX_GRANTS)
        self._uploads: FIFOCache[tuple[str, str], None] = FIFOCache(_MAX_GRANTS)

    async def get(self, token: str, *, fresh: bool = False) -> Grant:
        grant = self._grants.get(token)
        if fresh or grant is None:
            # A goal's copy serves one thread at a time, and a second thread would load the whole goal again.
            async with self._locks_by_goal.setdefault(goal_of(token), asyncio.Lock()):
                grant = await asyncio.to_thread(self._make, token)
                self._grants[token] = grant
        return grant

    async def storage_of(self, token: str) -> TenantBlobs:
        """This also works for an attempt or a goal that has ended, and does not load the goal."""
        tenant = self._tenants_by_token.get(token)
        if tenant is None:
            tenant = await self._stores.read(partial(queries.tenant_of_attempt, token=token))
            self._tenants_by_token[token] = tenant
        return self._stores.blobs.of(tenant)

    async def accept(self, token: str, report: Report) -> str | None:
        """Check what the report refers to, and return the change set that it makes. Only files need the goal."""
        output = report.output
        if output is not None and output.blob and (token, output.blob) not in self._uploads:
            storage = await self.storage_of(token)
            await asyncio.to_thread(_require_blobs, storage, [output.blob])
        if not report.layer:
            return None
        grant = await self.get(token)
        return await asyncio.to_thread(grant.accept_layer, report.layer)

    def note_upload(self, token: str, name: str) -> None:
        """A blob is kept while its attempt lives, so a report that names it need not hold up a batch to check."""
        self._uploads[token, name] = None

    def _make(self, token: str) -> Grant:
        goal_id = goal_of(token)
        with self._stores.database.snapshot() as connection:
            stored = queries.versions(connection, [goal_id]).get(goal_id)
            if stored is None or stored.state in ENDED_GOAL_STATES:
                raise NotFound("attempt", "with this token")
            graph = self._copies.take(connection, goal_id, stored.version, self._world())
            try:
                return self._grant_from(connection, graph, token)
            finally:
                self._copies.keep(graph)

    def _grant_from(self, connection: Connection, graph: Graph, token: str) -> Grant:
        attempt = graph.attempts.get(token)
        if attempt is None:
            raise NotFound("attempt", "with this token")
        assignment = assignment_of(graph, attempt)
        steps = [effect.outcome for effect in graph.ledger.of_task(attempt.task) if effect.outcome]
        if assignment.undo is not None and assignment.undo.outcome is not None:
            steps.append(assignment.undo.outcome)
        steps += commits.load_journal(connection, graph.goal.id, assignment.task_id, assignment.round)
        return Grant(
            tenant=graph.goal.tenant,
            storage=self._stores.blobs.of(graph.goal.tenant),
            assignment=assignment,
            is_live=attempt.outcome is None,
            blobs=_named_blobs(assignment, steps),
            evidence=evidence_for(graph, graph.tasks[assignment.task_id]),
            recording=graph.goal.replay.recording if graph.goal.replay else None,
        )


def _named_blobs(assignment: Assignment, steps: list[Step]) -> set[str | None]:
    values: list[Value | None] = [assignment.item, *assignment.variables.values()]
    values += [each.value for each in assignment.inputs.values()]
    values += [each.items for each in assignment.inputs.values()]
    if assignment.planning is not None:
        values += [each.output for each in assignment.planning.progress]
        if assignment.planning.look is not None:
            values.append(assignment.planning.look.result)
    if assignment.undo is not None:
        values.append(assignment.undo.args)
    draft = assignment.draft or FailedDraft()
    values.append(draft.output)
    values += [value for step in steps for value in (step.args, step.result)]
    names = {assignment.files.tree, assignment.files.changes, draft.changes, *(value.blob for value in values if value)}
    names |= {entry.hash for step in steps for entry in step.writes.values() if entry}
    names |= {name for step in steps for name in step.pictures.values()}
    reads = [*draft.reads, *(read for step in steps for read in step.reads)]
    return names | {read.hash for read in reads if read.kind in ("file", "page")}
