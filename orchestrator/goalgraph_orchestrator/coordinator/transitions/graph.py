"""One goal's state in memory, and the few ways to change it."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from goalgraph_orchestrator.coordinator.preparation import Preparation
from goalgraph_orchestrator.coordinator.transitions.index import Index
from goalgraph_orchestrator.coordinator.transitions.states import NEXT, OPEN, IllegalTransition
from goalgraph_orchestrator.records import (
    ROOT,
    AttemptRecord,
    Backlog,
    EffectRecord,
    EventRecord,
    GoalRecord,
    RequestRecord,
    Rows,
    TaskRecord,
)
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.contracts.submission import Brief
from goalgraph_shared.contracts.views import ENDED_GOAL_STATES, TaskState
from goalgraph_shared.settings import Settings


@dataclass(frozen=True)
class World:
    """All that a transition knows beyond its goal."""

    now: float
    settings: Settings
    catalogue: Catalogue
    durations: Mapping[tuple[str, str | None], float] = field(default_factory=dict)
    """Seconds that tasks have taken before, by role and tool."""
    catalogue_changed_at: float = 0.0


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
        self.index = Index()
        self.effects_of: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self.abandoned_effects: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """Their keys, by tool."""
        self.open_requests: dict[str, None] = {}
        self.request_about: dict[str, str] = {}
        """The latest request, by subject."""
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

    def move(self, task: TaskRecord, state: TaskState, *, due_at: float | None = None, **data: Any) -> None:
        if state not in NEXT[task.state]:
            story = [f"{each.number}: {each.outcome}" for each in self.attempts.values() if each.task == task.id]
            raise IllegalTransition(
                f"task {task.id} of {self.goal.id} cannot go from {task.state} to {state}; "
                f"it is in round {task.round} of revision {task.revision}, after the attempts {story}"
            )
        task.state, task.due_at = state, due_at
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
        self.goal.events += 1
        self.outbox.changes += 1
        self.outbox.rows.events.append(EventRecord(self.goal.events, event_type, self.now, task, data))

    def save(self, record: TaskRecord | AttemptRecord | EffectRecord | RequestRecord) -> None:
        """Call this after every change to a record."""
        self.outbox.changes += 1
        self._put(record, self.outbox.rows)

    def catch_up(self, goal: GoalRecord, rows: Rows) -> None:
        """Take in what is stored, which may be another replica's work."""
        self.goal = goal
        for records in (rows.tasks, rows.attempts, rows.effects, rows.requests):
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
        goal.version += 1
        return outbox

    def _put(self, record: TaskRecord | AttemptRecord | EffectRecord | RequestRecord, rows: Rows) -> None:
        if isinstance(record, TaskRecord):
            self.tasks[record.id] = rows.tasks[record.id] = record
            self.index.update(record)
        elif isinstance(record, AttemptRecord):
            self.attempts[record.token] = rows.attempts[record.token] = record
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
