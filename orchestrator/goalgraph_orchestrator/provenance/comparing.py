"""How a refreshed goal differs from the earlier one, and what it saved."""

from goalgraph_orchestrator.coordinator.storage import Storage, load_changes, load_tree, load_value
from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.provenance.staleness import differs
from goalgraph_orchestrator.records import GoalRecord
from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.files import Tree
from goalgraph_shared.contracts.provenance import Comparison, Outlook
from goalgraph_shared.contracts.views import ProducedFile
from goalgraph_shared.file_view import View
from goalgraph_shared.jsondata import as_text


def compare(storage: Storage, graph: Graph, earlier_id: str, earlier: GoalRecord | None) -> Comparison:
    goal, saved, tasks = graph.goal, Usage(), []
    for task in graph.descendants(graph.root):
        if task.reused is not None:
            saved = saved.plus(task.reused.saved)
            tasks.append(Outlook(task=task.id, verdict="reuse"))
        elif task.attempts:
            tasks.append(Outlook(task=task.id, verdict="run", why=task.stale or "it was corrected or replanned"))
    comparison = Comparison(earlier=earlier_id, earlier_exists=earlier is not None, tasks=tasks, saved=saved)
    if earlier is None:
        return comparison
    result = load_value(storage, earlier.result)
    comparison.earlier_result = as_text(result) if earlier.answers_in_text and earlier.result else result
    comparison.input_files = _differences(load_tree(storage, earlier.tree), load_tree(storage, goal.tree))
    if goal.state == "succeeded":
        comparison.result_changed = differs(earlier.result, goal.result)
        written = load_changes(storage, earlier.changes).keys() | load_changes(storage, goal.changes).keys()
        differences = _differences(_final_files(storage, earlier), _final_files(storage, goal))
        comparison.files = [each for each in differences if each.path in written]
    return comparison


def _final_files(storage: Storage, goal: GoalRecord) -> Tree:
    return View(load_tree(storage, goal.tree), load_changes(storage, goal.changes), []).matching()


def _differences(before: Tree, after: Tree) -> list[ProducedFile]:
    found = [ProducedFile(path=path, change="deleted") for path in before if path not in after]
    for path, entry in after.items():
        if entry != before.get(path):
            found.append(
                ProducedFile(
                    path=path,
                    change="changed" if path in before else "added",
                    size=entry.size,
                    hash=entry.hash,
                    executable=entry.executable,
                )
            )
    return sorted(found, key=lambda each: each.path)
