"""One goal's state in memory, the few ways to change it, and an index so that no transition scans its tasks."""

import heapq
import math
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple

from goalgraph_orchestrator.engine.preparations import Evidence, Preparation
from goalgraph_orchestrator.engine.records import (
    ROOT,
    AttemptRecord,
    Backlog,
    EffectRecord,
    EventRecord,
    GoalRecord,
    RequestRecord,
    Rows,
    SignalRecord,
    TaskRecord,
    Wait,
)
from goalgraph_orchestrator.engine.states import ACTIVE, NEXT, OPEN, IllegalTransition
from goalgraph_orchestrator.errors import NeedsSideThread
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.contracts.submission import Brief
from goalgraph_shared.contracts.views import ENDED_GOAL_STATES, TaskState
from goalgraph_shared.settings import Settings

MAX_WAITS_LISTED = 50
_Record = TaskRecord | AttemptRecord | EffectRecord | RequestRecord | SignalRecord


class _Seen(NamedTuple):
    state: TaskState
    role: str
    needs: list[str]
    is_done: bool
    is_suspect: bool
    order: tuple[float, int, str]


class Index:
    def __init__(self) -> None:
        self.dependants: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self.unmet: Counter[str] = Counter()
        self.children: defaultdict[str | None, dict[str, None]] = defaultdict(dict)
        self.active_children: Counter[str | None] = Counter()
        self.troubles: defaultdict[str | None, dict[str, None]] = defaultdict(dict)
        self.tolerated: defaultdict[str | None, set[str]] = defaultdict(set)
        self.states: Counter[TaskState] = Counter()
        self.ready: defaultdict[str, OrderedDict[str, float | None]] = defaultdict(OrderedDict)
        """By role, in the order of arrival."""
        self.suspects: Counter[str] = Counter()
        self.running: Counter[str] = Counter()
        self.changed_roles: set[str] = set()
        self.waits: dict[str, Wait] = {}
        """Of the tasks that are at rest."""
        self.outages: dict[str, Wait] = {}
        """The waits for a model."""
        self._seen: dict[str, _Seen] = {}
        # Entries of these heaps go stale in place, and are dropped when they reach the top.
        self._queues: defaultdict[tuple[str, bool], list[tuple[float, int, str]]] = defaultdict(list)
        self._timers: list[tuple[float, str]] = []
        self._due: dict[str, float] = {}

    def update(self, task: TaskRecord) -> None:
        old = self._seen.get(task.id)
        order = (-task.rank, task.position, task.id)
        new = _Seen(task.state, task.spec.role, task.needs, task.is_done, task.is_suspect, order)
        self._seen[task.id] = new
        if old is None or old.needs is not new.needs:
            self._link(task, old.needs if old else [])
        if new.is_done != (old is not None and old.is_done):
            for dependant in self.dependants.get(task.id, ()):
                self.unmet[dependant] += -1 if new.is_done else 1
        if old is not None:
            self._count(task, old, -1)
        self._count(task, new, 1)
        self.children[task.parent][task.id] = None
        if task.is_trouble:
            self.troubles[task.parent][task.id] = None
        else:
            self.troubles[task.parent].pop(task.id, None)
        is_tolerated = task.state == "failed" and task.is_tolerated
        (self.tolerated[task.parent].add if is_tolerated else self.tolerated[task.parent].discard)(task.id)
        if task.wait is None:
            self.waits.pop(task.id, None)
            self.outages.pop(task.id, None)
        else:
            (self.waits if task.is_at_rest else self.outages)[task.id] = task.wait
        if task.due_at is None:
            self._due.pop(task.id, None)
        elif self._due.get(task.id) != task.due_at:
            self._due[task.id] = task.due_at
            heapq.heappush(self._timers, (task.due_at, task.id))

    def best_ready(self, role: str, *, with_suspects: bool) -> str | None:
        """The ready task with the longest remaining path."""
        heads = [self._head(role, suspect) for suspect in ((False, True) if with_suspects else (False,))]
        best = min(filter(None, heads), default=None)
        return best[2] if best else None

    def next_timer(self) -> tuple[float, str] | None:
        while self._timers and self._due.get(self._timers[0][1]) != self._timers[0][0]:
            heapq.heappop(self._timers)
        return self._timers[0] if self._timers else None

    def _head(self, role: str, suspect: bool) -> tuple[float, int, str] | None:
        queue = self._queues[role, suspect]
        while queue:
            seen = self._seen[queue[0][2]]
            if (seen.state, seen.role, seen.is_suspect, seen.order) == ("ready", role, suspect, queue[0]):
                return queue[0]
            heapq.heappop(queue)
        return None

    def _link(self, task: TaskRecord, old_needs: list[str]) -> None:
        for need in old_needs:
            del self.dependants[need][task.id]
        for need in task.needs:
            self.dependants[need][task.id] = None
        self.unmet[task.id] = sum(need not in self._seen or not self._seen[need].is_done for need in task.needs)

    def _count(self, task: TaskRecord, seen: _Seen, sign: int) -> None:
        if task.id != ROOT:
            self.states[seen.state] += sign
        if seen.state in ACTIVE:
            self.active_children[task.parent] += sign
        if seen.state == "running":
            self.running[seen.role] += sign
            self.changed_roles.add(seen.role)
        elif seen.state == "ready":
            self.suspects[seen.role] += sign * seen.is_suspect
            self.changed_roles.add(seen.role)
            if sign > 0:
                self.ready[seen.role][task.id] = task.ready_at
                heapq.heappush(self._queues[seen.role, seen.is_suspect], seen.order)
            else:
                del self.ready[seen.role][task.id]


@dataclass(frozen=True)
class World:
    """All that a transition knows beyond its goal."""

    now: float
    settings: Settings
    catalogue: Catalogue
    durations: Mapping[tuple[str, str | None], float] = field(default_factory=dict)
    """Seconds that tasks have taken before, by role and tool."""
    catalogue_changed_at: float = 0.0
    max_events: float = math.inf
    """A commit that would do more to one goal is given up with `NeedsSideThread`."""


@dataclass
class Outbox:
    """What the transitions since the last commit want stored and sent."""

    rows: Rows = field(default_factory=Rows)
    tickets: Counter[str] = field(default_factory=Counter)
    preparations: list[Preparation] = field(default_factory=list)
    changes: int = 0


class Graph:
    def __init__(self, goal: GoalRecord, brief: Brief, world: World) -> None:
        self.goal, self.brief, self.world = goal, brief, world
        self.tasks: dict[str, TaskRecord] = {}
        self.attempts: dict[str, AttemptRecord] = {}
        self.effects: dict[str, EffectRecord] = {}
        self.requests: dict[str, RequestRecord] = {}
        self.signals: dict[int, SignalRecord] = {}
        self.index = Index()
        self.effects_of: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self.abandoned_effects: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """Their keys, by tool."""
        self.open_requests: dict[str, None] = {}
        self.request_about: dict[str, str] = {}
        """The latest request, by subject."""
        self.evidence: dict[tuple[str, int], Evidence] = {}
        """By `for_each` and round, once an element has needed it."""
        self.agenda: deque[str] = deque()
        """Tasks that `settle` should look at."""
        self.outbox = Outbox()

    @property
    def now(self) -> float:
        return self.world.now

    @property
    def root(self) -> TaskRecord:
        return self.tasks[ROOT]

    @property
    def has_ended(self) -> bool:
        return self.goal.state in ENDED_GOAL_STATES

    @property
    def is_steered(self) -> bool:
        """A person has given a direction that the plan does not answer to yet."""
        planned = self.root.planned
        return planned is not None and len(planned.directions) > planned.directions_met

    def children(self, task: TaskRecord) -> list[TaskRecord]:
        """In the order of their plan, without dropped ones."""
        found = (self.tasks[name] for name in self.index.children.get(task.id, ()))
        return sorted((each for each in found if each.state != "dropped"), key=lambda each: each.position)

    def descendants(self, task: TaskRecord) -> Iterator[TaskRecord]:
        queue = deque(self.children(task))
        while queue:
            child = queue.popleft()
            queue.extend(self.children(child))
            yield child

    def move(
        self, task: TaskRecord, state: TaskState, *, due_at: float | None = None, wait: Wait | None = None, **data: Any
    ) -> None:
        if state not in NEXT[task.state]:
            story = [f"{each.number}: {each.outcome}" for each in self.attempts.values() if each.task == task.id]
            raise IllegalTransition(
                f"task {task.id} of {self.goal.id} cannot go from {task.state} to {state}; "
                f"it is in round {task.round} of revision {task.revision}, after the attempts {story}"
            )
        task.state, task.due_at, task.wait = state, due_at, wait
        task.ended_at = None if state in OPEN else self.now
        if state == "ready":
            task.ready_at = self.now
            self.outbox.tickets[task.spec.role] += 1
        self.save(task)
        if task.id != ROOT:
            self.emit(f"task.{state}", task.id, role=task.spec.role, **data)
        self.attend(task)

    def attend(self, task: TaskRecord) -> None:
        """Have `settle` look at all that the task's state bears on."""
        if task.state in ("pending", "expanded", "checking"):
            self.agenda.append(task.id)
        elif task.state not in OPEN:
            self.agenda.extend(self.index.dependants.get(task.id, ()))
            if task.parent is not None:
                self.agenda.append(task.parent)

    def emit(self, event_type: str, task: str | None = None, **data: Any) -> None:
        if len(self.outbox.rows.events) > self.world.max_events:
            raise NeedsSideThread(self.goal.id)
        self.goal.events += 1
        self.outbox.changes += 1
        self.outbox.rows.events.append(EventRecord(self.goal.events, event_type, self.now, task, data))

    def save(self, record: _Record) -> None:
        """Call this after every change to a record."""
        self.outbox.changes += 1
        self._put(record, self.outbox.rows)

    def catch_up(self, goal: GoalRecord, rows: Rows) -> None:
        """Take in what is stored, which may be another replica's work."""
        self.goal = goal
        for records in (rows.tasks, rows.attempts, rows.effects, rows.requests, rows.signals):
            for record in records.values():
                self._put(record, rows)
        self.index.changed_roles.clear()

    def take_outbox(self) -> Outbox:
        outbox, self.outbox = self.outbox, Outbox()
        goal, index = self.goal, self.index
        for role in sorted(index.changed_roles):
            ready = index.ready[role]
            outbox.rows.backlog.append(
                Backlog(
                    goal_id=goal.id,
                    role=role,
                    tenant=goal.tenant,
                    priority=self.brief.priority,
                    ready=len(ready),
                    suspect=index.suspects[role],
                    running=index.running[role],
                    served_at=goal.served_at,
                    ready_since=next(iter(ready.values()), None),
                )
            )
        index.changed_roles.clear()
        goal.progress = {state: count for state, count in index.states.items() if count}
        goal.waits = list(islice(chain(index.waits.values(), index.outages.values()), MAX_WAITS_LISTED))
        goal.version += 1
        return outbox

    def _put(self, record: _Record, rows: Rows) -> None:
        if isinstance(record, TaskRecord):
            self.tasks[record.id] = rows.tasks[record.id] = record
            self.index.update(record)
        elif isinstance(record, AttemptRecord):
            self.attempts[record.token] = rows.attempts[record.token] = record
        elif isinstance(record, SignalRecord):
            self.signals[record.number] = rows.signals[record.number] = record
        elif isinstance(record, EffectRecord):
            self.effects[record.key] = rows.effects[record.key] = record
            self.effects_of[record.task][record.key] = None
            if record.is_abandoned:
                self.abandoned_effects[record.tool][record.key] = None
        else:
            self.requests[record.id] = rows.requests[record.id] = record
            latest = self.requests[self.request_about.setdefault(record.subject, record.id)]
            if (record.created_at, len(record.id), record.id) > (latest.created_at, len(latest.id), latest.id):
                self.request_about[record.subject] = record.id
            if record.state == "open":
                self.open_requests[record.id] = None
            else:
                self.open_requests.pop(record.id, None)
