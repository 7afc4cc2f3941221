"""A goal's graph as Mermaid or DOT. Ids and roles appear only inside escaped labels."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from goalgraph_shared.contracts.views import TaskView

Notation = Literal["mermaid", "dot"]

_FILLS = {
    "succeeded": "#d3f0d9",
    "failed": "#f8d0cd",
    "waiting": "#fdeeb8",
    "running": "#cfe5fb",
    "checking": "#cfe5fb",
    "expanded": "#cfe5fb",
}
_PLAIN = "#eeeeee"


class _Edge(NamedTuple):
    start: str
    end: str
    is_dashed: bool = False
    """A dashed edge leads from the last tasks inside a group to the task that gathers them."""


def draw(tasks: list[TaskView], notation: Notation) -> str:
    tasks = [task for task in tasks if task.state != "dropped"]
    edges = list(_edges(tasks))
    if notation == "mermaid":
        return "\n".join(_mermaid(tasks, edges))
    return "\n".join(_dot(tasks, edges))


def shown_state(task: TaskView) -> str:
    if task.reused_from:
        return "reused"
    return task.state


def _edges(tasks: list[TaskView]) -> Iterator[_Edge]:
    nodes = {task.id: f"t{number}" for number, task in enumerate(tasks)}
    needed = {need for task in tasks for need in task.needs}
    for task in tasks:
        for need in task.needs:
            if need in nodes:
                yield _Edge(nodes[need], nodes[task.id])
    for task in tasks:
        if task.parent and task.id not in needed:
            yield _Edge(nodes[task.id], nodes[task.parent], is_dashed=True)


def _mermaid(tasks: list[TaskView], edges: list[_Edge]) -> Iterator[str]:
    yield "flowchart LR"
    for number, task in enumerate(tasks):
        label = "<br/>".join("".join(map(_mermaid_character, line)) for line in _label(task))
        yield f'  t{number}["{label}"]:::{task.state}'
    for edge in edges:
        arrow = "-.->" if edge.is_dashed else "-->"
        yield f"  {edge.start} {arrow} {edge.end}"
    for state in sorted({task.state for task in tasks}):
        yield f"  classDef {state} fill:{_FILLS.get(state, _PLAIN)},color:#000"


def _mermaid_character(character: str) -> str:
    if character.isalnum() or character in " ,.-":
        return character
    return f"#{ord(character)};"


def _dot(tasks: list[TaskView], edges: list[_Edge]) -> Iterator[str]:
    yield 'digraph goal {\n  rankdir=LR\n  node [shape=box, style="rounded,filled"]'
    for number, task in enumerate(tasks):
        label = "\\n".join(line.replace("\\", "\\\\").replace('"', '\\"') for line in _label(task))
        yield f'  t{number} [label="{label}", fillcolor="{_FILLS.get(task.state, _PLAIN)}"]'
    for edge in edges:
        style = " [style=dashed]" if edge.is_dashed else ""
        yield f"  {edge.start} -> {edge.end}{style}"
    yield "}"


def _label(task: TaskView) -> list[str]:
    role = task.role or task.kind
    if task.kind == "planner" and "plan" in task.spec:
        role = "part"
    return [task.id, f"{role}, {shown_state(task)}"]
