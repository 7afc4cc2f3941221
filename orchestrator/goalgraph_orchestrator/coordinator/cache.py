"""Open goals in memory. SQL stays the truth: a goal's version says whether the copy is current."""

import threading
import time
from collections import OrderedDict
from typing import NamedTuple

from goalgraph_orchestrator.engine.graph import Graph, World
from goalgraph_orchestrator.errors import Bulky
from goalgraph_orchestrator.store import commits
from goalgraph_orchestrator.store.database import Connection

MAX_CACHED_TASKS = 200_000
_GOAL_WEIGHT_IN_TASKS = 10


class _Copy(NamedTuple):
    graph: Graph
    weight: int
    kept_at: float


class GraphCache:
    """Any thread may call it. A goal may end elsewhere unnoticed, so an idle one is dropped."""

    def __init__(self, idle_seconds: float = 600) -> None:
        self._graphs: OrderedDict[str, _Copy] = OrderedDict()
        self._weight, self._idle_seconds = 0, idle_seconds
        self._lock = threading.Lock()

    def take(self, connection: Connection, goal_id: str, version: int, world: World) -> Graph:
        """The goal at this version. It leaves the cache until it is kept again, so a rollback leaves no trace."""
        with self._lock:
            graph = self._remove(goal_id)
        # A version that is behind ours means that the database was restored from a backup.
        if graph is not None and graph.goal.version > version:
            graph = None
        if graph is None or graph.goal.version < version:
            goal = commits.load_goal(connection, goal_id)
            if goal.events - (graph.goal.events if graph else 0) > world.max_events:
                if graph is not None:
                    self.keep(graph)
                raise Bulky(goal_id)
            rows = commits.load_since(connection, goal_id, graph.goal.version if graph else 0)
            graph = graph or Graph(goal, commits.load_brief(connection, goal_id), world)
            graph.catch_up(goal, rows)
        graph.world = world
        return graph

    def keep(self, graph: Graph) -> None:
        copy = _Copy(graph, len(graph.tasks) + _GOAL_WEIGHT_IN_TASKS, time.monotonic())
        with self._lock:
            self._remove(graph.goal.id)
            self._graphs[graph.goal.id] = copy
            self._weight += copy.weight
            while (oldest := next(iter(self._graphs.values()))) is not copy and (
                self._weight > MAX_CACHED_TASKS or copy.kept_at - oldest.kept_at > self._idle_seconds
            ):
                self._remove(oldest.graph.goal.id)

    def _remove(self, goal_id: str) -> Graph | None:
        graph, weight, _ = self._graphs.pop(goal_id, (None, 0, 0))
        self._weight -= weight
        return graph
