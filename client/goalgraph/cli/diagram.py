"""A goal's graph as Mermaid or DOT. Ids and roles appear only inside escaped labels."""

from collections.abc import Iterator
from typing import Literal

from goalgraph_shared.contracts.views import TaskView

Notation = Literal["mermaid", "dot"]

_FILLS = {
    "succeeded": "#d3f0d9",
    "failed": "#f8d0cd",
    "waiting": "#fdeeb8",
    **dict.fromkeys(("running", "checking", "expanded"), "#cfe5fb"),
}
_PLAIN = "#eeeeee"


def draw(tasks: list[TaskView], notation: Notation) -> str:
    tasks = [task for task in tasks if task.state != "dropped"]
    nodes = {task.id: f"t{number}" for number, task in enumerate(tasks)}
    needed = {need for task in tasks for need in task.needs}
    # A dashed edge leads from the last tasks inside a group to the task that gathers them.
    edges = [(nodes[need], nodes[task.id], False) for task in tasks for need in task.needs if need in nodes]
    edges += [(nodes[task.id], nodes[task.parent], True) for task in tasks if task.parent and task.id not in needed]
    return "\n".join((_mermaid if notation == "mermaid" else _dot)(tasks, edges))


def _mermaid(tasks: list[TaskView], edges: list[tuple[str, str, bool]]) -> Iterator[str]:
    yield "flowchart LR"
    for number, task in enumerate(tasks):
        lines = (
            "".join(each if each.isalnum() or each in " ,.-" else f"#{ord(each)};" for each in line)
            for line in _label(task)
        )
        yield f'  t{number}["{"<br/>".join(lines)}"]:::{task.state}'
    yield from (f"  {start} {'-.->' if is_inside else '-->'} {end}" for start, end, is_inside in edges)
    for state in sorted({task.state for task in tasks}):
        yield f"  classDef {state} fill:{_FILLS.get(state, _PLAIN)},color:#000"


def _dot(tasks: list[TaskView], edges: list[tuple[str, str, bool]]) -> Iterator[str]:
    yield 'digraph goal {\n  rankdir=LR\n  node [shape=box, style="rounded,filled"]'
    for number, task in enumerate(tasks):
        label = "\\n".join(line.replace("\\", "\\\\").replace('"', '\\"') for line in _label(task))
        yield f'  t{number} [label="{label}", fillcolor="{_FILLS.get(task.state, _PLAIN)}"]'
    yield from (f"  {start} -> {end}{' [style=dashed]' * is_inside}" for start, end, is_inside in edges)
    yield "}"


def _label(task: TaskView) -> list[str]:
    return [task.id, f"{task.role or task.kind}, {'reused' if task.reused_from else task.state}"]
