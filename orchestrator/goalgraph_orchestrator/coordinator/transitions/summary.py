"""What stands beside a goal's result."""

from collections.abc import Iterable

from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.records import ROOT, Summary, TaskRecord
from goalgraph_shared.contracts.outcome import Failure, Source
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.plans.graph import reachable
from goalgraph_shared.plans.references import find_references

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
    bypassed = _bypassed(graph) if graph.goal.replans else set()
    summary = Summary(*notes_of(task for task in tasks if not task.is_helper and task.id not in bypassed))
    # A group that failed with its child's failure adds nothing.
    failed = [task for task in tasks if task.state == "failed" and task.failure and task.failure.task == task.id]
    summary.failures = [_with_item(task) for task in failed[:MAX_FAILURES]]
    if graph.root.state != "succeeded":
        outputs = [
            (task.id, task.output) for task in tasks if task.state == "succeeded" and task.output and not task.is_helper
        ]
        summary.partial = dict(outputs[:MAX_PARTIAL])
    return summary


def _bypassed(graph: Graph) -> set[str]:
    """Work that a replan left in the plan, but on which neither the result, a newer task nor a file rests."""
    planned, tasks = graph.root.planned, [task for task in graph.children(graph.root) if not task.is_helper]
    if planned is None or planned.result is None:
        return set()
    used = {reference.name for _, reference in find_references(planned.result)}
    used |= {task.id for task in tasks if task.revision >= planned.revision or task.changes != task.base}
    used |= {effect.task for effect in graph.effects.values()}
    kept = set(reachable(used & graph.tasks.keys(), lambda name: graph.tasks[name].needs))
    return {each.id for task in tasks if task.id not in kept for each in (task, *graph.descendants(task))}


def _with_item(task: TaskRecord) -> Failure:
    """An element's id is only a number, so say which item it was."""
    assert task.failure is not None
    if task.item is None or task.item.blob or task.is_helper:
        return task.failure
    return task.failure.model_copy(update={"evidence": [f"item: {as_text(task.item.inline)}", *task.failure.evidence]})
