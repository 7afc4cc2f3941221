"""From an output to a task that is done, and what stands beside a goal's result."""

from collections.abc import Iterable

from goalgraph_orchestrator.engine.failures import fail, handle_failure
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.inputs import as_input
from goalgraph_orchestrator.engine.looks import conclude_look, promised_files, start_closing_look, wants_closing_look
from goalgraph_orchestrator.engine.memory import keep_notes
from goalgraph_orchestrator.engine.permissions import planners_above
from goalgraph_orchestrator.engine.plans import planned_of, stages_left
from goalgraph_orchestrator.engine.preparations import Preparation, Prepared
from goalgraph_orchestrator.engine.records import ROOT, Summary, TaskRecord
from goalgraph_orchestrator.engine.tasks import add_helper, end_tasks, plan_tasks
from goalgraph_shared.contracts.outcome import CheckResult, Failure, Source, Value
from goalgraph_shared.contracts.plan import PLANNER, JsonSchema
from goalgraph_shared.contracts.work import FailedDraft
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.plans.graph import reachable
from goalgraph_shared.plans.references import find_references

_REVIEWER = "reviewer"
_VERDICT: JsonSchema = {
    "type": "object",
    "properties": {"feedback": {"type": "string", "maxLength": 1_500}, "passed": {"type": "boolean"}},
    "required": ["feedback", "passed"],
    "additionalProperties": False,
}
_MAX_FINDINGS = 20
MAX_NOTES = 100
MAX_FAILURES = 1_000
MAX_PARTIAL = 200


def gather_job(graph: Graph, group: TaskRecord) -> Preparation:
    """What has to be worked out to make one output of the children's."""
    tasks = plan_tasks(graph, group)
    ends = end_tasks(tasks)
    changes = [task.changes for task in ends] or [group.base]
    job = Preparation(
        graph.goal.id, graph.goal.tenant, graph.goal.tree, group.id, list(dict.fromkeys(filter(None, changes)))
    )
    job.is_gathering = True
    if group.kind == "for_each":
        job.elements = [as_input(task) for task in tasks]
        job.items = [task.item or Value() for task in tasks]
        return job
    if wants_closing_look(graph, group):
        job.promised_files = list(promised_files(graph, group))
    planned = planned_of(group)
    job.result = planned.result
    if job.result is None:
        job.result = {
            task.spec.id: None if task.output and task.output.excess else f"${{{task.spec.id}}}" for task in ends
        }
    used = {reference.name for _, reference in find_references(job.result)}
    job.inputs = {task.spec.id: as_input(task) for task in tasks if task.spec.id in used}
    job.variables = planned.variables if "inputs" in used else {}
    return job


def gathered(graph: Graph, group: TaskRecord, prepared: Prepared) -> None:
    group.output, group.changes = prepared.output, prepared.changes
    tasks = plan_tasks(graph, group)
    group.sources, group.caveats = notes_of(tasks)
    if group.output is not None and group.output.excess:
        group.caveats.append(f"Each element keeps its own output, but {group.output.excess}")
    if group.kind == "for_each":
        group.items = prepared.item_list
        group.finding = _findings_of(tasks)
        succeed(graph, group)
    elif wants_closing_look(graph, group):
        start_closing_look(graph, group, prepared.missing_files)
    else:
        _check_or_succeed(graph, group)


def _findings_of(elements: list[TaskRecord]) -> str | None:
    findings = [f"{task.id}: {task.finding}" for task in elements if task.finding is not None]
    if len(findings) > _MAX_FINDINGS:
        findings[_MAX_FINDINGS:] = [f"{len(findings) - _MAX_FINDINGS:,} more elements have findings"]
    return "\n".join(findings) or None


def _check_or_succeed(graph: Graph, group: TaskRecord) -> None:
    spec, tasks = group.spec, plan_tasks(graph, group)
    if spec.output_schema is None and not spec.checks:
        succeed(graph, group)
        return
    roles = [
        task.spec.role
        for task in graph.descendants(group)
        if task.spec.role not in (PLANNER, "") and not task.is_helper
    ]
    if any(each.command for each in spec.checks):
        # The command needs the environment of the role that worked on the code.
        known = graph.world.catalogue.roles
        roles.sort(key=lambda name: name in known and "run_command" in known[name].tools)
    check = add_helper(
        graph,
        group,
        "check",
        needs=[task.id for task in end_tasks(tasks)],
        role=roles[-1] if roles else _REVIEWER,
        objective=spec.objective,
        output_schema=spec.output_schema,
        checks=spec.checks,
    )
    check.item = group.output
    if group.state != "checking":
        graph.move(group, "checking")


def review_or_succeed(graph: Graph, task: TaskRecord) -> None:
    """A task under review is `checking`: only its reviewer sees its output and layer."""
    rubrics = [check.review for check in task.spec.checks if check.review is not None]
    if not rubrics:
        succeed(graph, task)
        return
    objective = (
        f"Review the output of the task {task.spec.id!r}, and the files that it wrote. Say in `passed` whether it "
        "meets every point of this rubric, and in `feedback` what has to change if not.\n" + "\n".join(rubrics)
    )
    review = add_helper(graph, task, "review", role=_REVIEWER, objective=objective, output_schema=_VERDICT)
    review.item = task.item if task.kind != "check" else None
    graph.move(task, "checking")


def conclude_check(graph: Graph, task: TaskRecord) -> None:
    """The task's reviewer, or its plan's closing look or final check, has ended."""
    if task.planned is not None and task.planned.look is not None:
        _after_closing_look(graph, task, graph.tasks[str(task.planned.planner)])
        return
    judge = graph.children(task)[-1] if task.kind != "planner" else _final_check(graph, task)
    if task.kind == "planner":
        task.checks = judge.checks
        if judge.state == "succeeded":
            succeed(graph, task)
        else:
            task.output = None
            graph.move(task, "expanded")
    elif judge.failure is not None and judge.state == "failed":
        fail(graph, task, judge.failure)
    else:
        verdict = judge.output.inline if judge.output and isinstance(judge.output.inline, dict) else {}
        passed, feedback = verdict.get("passed") is True, str(verdict.get("feedback", ""))
        reviews = [check for check in task.spec.checks if check.review is not None]
        task.checks = [
            *task.checks,
            *(CheckResult(check=str(each), passed=passed, detail=feedback) for each in reviews),
        ]
        if passed:
            succeed(graph, task)
        else:
            task.draft = FailedDraft(
                output=task.output,
                changes=task.changes,
                sources=task.sources,
                caveats=task.caveats,
                reads=task.reads,
                shown=task.shown,
                called=task.called,
            )
            message = f"the review failed: {feedback}"
            handle_failure(graph, task, Failure(code="check_failed", message=message, fault="execution"))


def _after_closing_look(graph: Graph, owner: TaskRecord, look_task: TaskRecord) -> None:
    if conclude_look(graph, owner, look_task):
        _check_or_succeed(graph, owner)
    elif owner.state == "checking":
        owner.output = None
        graph.move(owner, "expanded")


def _can_lead_to_look(graph: Graph, task: TaskRecord) -> bool:
    owner = next(planners_above(graph.tasks, task), None)
    if owner is None or task.is_helper:
        return False
    return not task.is_element or stages_left(graph, owner) > 0


def succeed(graph: Graph, task: TaskRecord) -> None:
    if task.finding is not None and not _can_lead_to_look(graph, task):
        task.caveats, task.finding = [*task.caveats, task.finding], None
    task.failure = None
    task.draft = None
    keep_notes(graph, task)
    graph.move(task, "succeeded")


def _final_check(graph: Graph, owner: TaskRecord) -> TaskRecord:
    return [child for child in graph.children(owner) if child.kind == "check"][-1]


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
    bypassed = _bypassed(graph) if graph.goal.replans or graph.goal.stages else set()
    summary = Summary(*notes_of(task for task in tasks if not task.is_helper and task.id not in bypassed))
    summary.caveats = [*planned_of(graph.root).look_caveats, *summary.caveats]
    # A group that failed with its child's failure adds nothing.
    failed = [task for task in tasks if task.state == "failed" and task.failure and task.failure.task == task.id]
    summary.failures = [_with_item(task) for task in failed[:MAX_FAILURES]]
    summary.drafts = [task.id for task in failed[:MAX_FAILURES] if task.draft is not None]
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
