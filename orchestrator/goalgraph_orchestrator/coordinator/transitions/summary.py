"""What stands beside a goal's result."""

from collections.abc import Iterable

from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.records import ROOT, Summary, TaskRecord
from goalgraph_shared.contracts.outcome import Failure, Source
from goalgraph_shared.jsondata import as_text

MAX_NOTES = 100
MAX_FAILURES = 1_000
MAX_PARTIAL = 200


def notes_of(tasks: Iterable[TaskRecord]) -> tuple[list[Source], list[str]]:
    sources: dict[tuple[str, str], Source] = {}
    caveats: dict[str, None] = {}
    for task in tasks:
        if task.state == "succeeded":
            sources.update(((each.source, each.quote), each) for each in task.sources)
            caveats.update(dict.fromkeys(task.caveats))
    return list(sources.values())[:MAX_NOTES], list(caveats)[:MAX_NOTES]


def summarise(graph: Graph) -> Summary:
    tasks = [task for task in graph.tasks.values() if task.id != ROOT]
    summary = Summary(*notes_of(task for task in tasks if not task.is_helper))
    # A group that failed with its child's failure adds nothing.
    failed = [task for task in tasks if task.state == "failed" and task.failure and task.failure.task == task.id]
    summary.failures = [_with_item(task) for task in failed[:MAX_FAILURES]]
    if graph.root.state != "succeeded":
        outputs = [
            (task.id, task.output) for task in tasks if task.state == "succeeded" and task.output and not task.is_helper
        ]
        summary.partial = dict(outputs[:MAX_PARTIAL])
    return summary


def _with_item(task: TaskRecord) -> Failure:
    """An element's id is only a number, so say which item it was."""
    assert task.failure is not None
    if task.item is None or task.item.blob or task.is_helper:
        return task.failure
    return task.failure.model_copy(update={"evidence": [f"item: {as_text(task.item.inline)}", *task.failure.evidence]})
