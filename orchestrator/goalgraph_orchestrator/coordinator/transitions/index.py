"""What follows from a goal's tasks, kept up to date so that no transition has to scan them."""

import heapq
from collections import Counter, OrderedDict, defaultdict
from typing import NamedTuple

from goalgraph_orchestrator.coordinator.transitions.states import ACTIVE
from goalgraph_orchestrator.records import ROOT, TaskRecord
from goalgraph_shared.contracts.views import TaskState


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
