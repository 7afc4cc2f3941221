"""Open goals in memory. SQL stays the truth: a goal's version says whether the copy is current."""

import threading
from collections import OrderedDict

from goalgraph_orchestrator.engine.graph import Graph, World
from goalgraph_orchestrator.errors import Bulky
from goalgraph_orchestrator.store import commits
from goalgraph_orchestrator.store.database import Connection

MAX_CACHED_TASKS = 200_000
_GOAL_WEIGHT_IN_TASKS = 10


class GraphCache:
    """Any thread may call it."""

    def __init__(self) -> None:
        self._graphs: OrderedDict[str, tuple[Graph, int]] = OrderedDict()
        self._weight = 0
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
        weight = len(graph.tasks) + _GOAL_WEIGHT_IN_TASKS
        with self._lock:
            self._remove(graph.goal.id)
            self._graphs[graph.goal.id] = (graph, weight)
            self._weight += weight
            while self._weight > MAX_CACHED_TASKS and len(self._graphs) > 1:
                self._remove(next(iter(self._graphs)))

    def _remove(self, goal_id: str) -> Graph | None:
        graph, weight = self._graphs.pop(goal_id, (None, 0))
        self._weight -= weight
        return graph
