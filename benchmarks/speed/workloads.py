"""The work: agents' objectives, and graphs. A graph is a list of (id, needs, seconds), in any order."""

import heapq
import json
import math
import random
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

Task = tuple[str, list[str], float]
Graph = list[Task]

ANSWER = "done"


def objective(calls: int, call_seconds: float) -> str:
    return f"Take {calls} calls of {call_seconds} s."


def require_answers(answers: Collection[object], objectives: list[str]) -> None:
    if list(answers) != [ANSWER] * len(objectives):
        raise RuntimeError(f"not every agent did its work: {set(map(str, answers))}")


def chain(length: int) -> Graph:
    return [(f"t{n}", [f"t{n - 1}"] if n else [], 0.0) for n in range(length)]


def fan(width: int) -> Graph:
    names = [f"t{n}" for n in range(width)]
    return [*((name, [], 0.0) for name in names), ("join", names, 0.0)]


def diamond() -> Graph:
    return [("a", [], 0.0), ("b", ["a"], 0.0), ("c", ["a"], 0.0), ("d", ["b", "c"], 0.0)]


def ragged(side: int) -> Graph:
    """Layers of tasks with one to three parents and lognormal sleeps."""
    draw = random.Random(1)
    return [
        (
            f"t{layer}_{n}",
            [f"t{layer - 1}_{each}" for each in draw.sample(range(side), draw.randint(1, min(3, side)))]
            if layer
            else [],
            min(2.0, draw.lognormvariate(math.log(0.1), 1)),
        )
        for layer in range(side)
        for n in range(side)
    ]


def recorded(path: Path, ideal_seconds: float) -> tuple[Graph, int]:
    """A recorded workflow with its scarce slots, scaled so that its ideal schedule takes this long."""
    tasks = json.loads(path.read_text())["tasks"]
    names = {task["id"]: f"t{n}" for n, task in enumerate(tasks)}
    graph = [(names[task["id"]], [names[need] for need in task["needs"]], task["seconds"]) for task in tasks]
    slots = min(64, max(2, round(sum(task[2] for task in graph) / critical_path(graph))))
    scale = ideal_seconds / ideal_schedule(graph, slots)
    return [(name, needs, seconds * scale) for name, needs, seconds in graph], slots


class Frontier:
    """Which tasks may start, as others end."""

    def __init__(self, graph: Graph) -> None:
        self.seconds = {name: seconds for name, _, seconds in graph}
        self.first = [name for name, needs, _ in graph if not needs]
        self.dependants: defaultdict[str, list[str]] = defaultdict(list)
        self._unmet = {name: len(needs) for name, needs, _ in graph}
        for name, needs, _ in graph:
            for need in needs:
                self.dependants[need].append(name)

    def after(self, ended: str) -> Iterator[str]:
        for name in self.dependants[ended]:
            self._unmet[name] -= 1
            if not self._unmet[name]:
                yield name


def layers(graph: Graph) -> list[list[str]]:
    frontier = Frontier(graph)
    found = [frontier.first]
    while following := [name for ended in found[-1] for name in frontier.after(ended)]:
        found.append(following)
    return found


def remaining_paths(graph: Graph) -> dict[str, float]:
    frontier, paths = Frontier(graph), dict[str, float]()
    for layer in reversed(layers(graph)):
        for name in layer:
            paths[name] = frontier.seconds[name] + max(map(paths.__getitem__, frontier.dependants[name]), default=0.0)
    return paths


def critical_path(graph: Graph) -> float:
    return max(remaining_paths(graph).values())


def ideal_schedule(graph: Graph, slots: int) -> float:
    """The total time when the longest remaining path goes first and orchestration is free."""
    frontier, paths = Frontier(graph), remaining_paths(graph)
    ready = sorted((-paths[name], name) for name in frontier.first)
    running: list[tuple[float, str]] = []
    now = 0.0
    while ready or running:
        while ready and len(running) < slots:
            name = heapq.heappop(ready)[1]
            heapq.heappush(running, (now + frontier.seconds[name], name))
        now, ended = heapq.heappop(running)
        for name in frontier.after(ended):
            heapq.heappush(ready, (-paths[name], name))
    return now
