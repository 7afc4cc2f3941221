"""From an output to a task that is done: gathering children's outputs, and checks that are tasks themselves."""

from goalgraph_orchestrator.coordinator.preparation import Preparation, Prepared
from goalgraph_orchestrator.coordinator.transitions.authority import planners_above
from goalgraph_orchestrator.coordinator.transitions.children import add_helper, end_tasks, plan_tasks
from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.coordinator.transitions.inputs import as_input
from goalgraph_orchestrator.coordinator.transitions.ladder import fail, handle_failure
from goalgraph_orchestrator.coordinator.transitions.noting import keep_notes
from goalgraph_orchestrator.coordinator.transitions.revisions import planned_of
from goalgraph_orchestrator.coordinator.transitions.summary import notes_of
from goalgraph_orchestrator.records import TaskRecord
from goalgraph_shared.contracts.outcome import CheckResult, Failure
from goalgraph_shared.contracts.plan import PLANNER, JsonSchema
from goalgraph_shared.plans.references import find_references

_REVIEWER = "reviewer"
_VERDICT: JsonSchema = {
    "type": "object",
    "properties": {"feedback": {"type": "string", "maxLength": 1_500}, "passed": {"type": "boolean"}},
    "required": ["feedback", "passed"],
    "additionalProperties": False,
}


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
        return job
    planned = planned_of(group)
    job.result = planned.result
    if job.result is None:
        job.result = {task.spec.id: f"${{{task.spec.id}}}" for task in ends}
    used = {reference.name for _, reference in find_references(job.result)}
    job.inputs = {task.spec.id: as_input(task) for task in tasks if task.spec.id in used}
    job.variables = planned.variables if "inputs" in used else {}
    return job


def gathered(graph: Graph, group: TaskRecord, prepared: Prepared) -> None:
    group.output, group.changes = prepared.output, prepared.changes
    tasks = plan_tasks(graph, group)
    group.sources, group.caveats = notes_of(tasks)
    spec = group.spec
    if group.kind != "planner" or (spec.output_schema is None and not spec.checks):
        succeed(graph, group)
        return
    roles = [task.spec.role for task in graph.descendants(group) if task.spec.role != PLANNER and not task.is_helper]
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
    """The task's reviewer, or its plan's final check, has ended."""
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
            message = f"the review failed: {feedback}"
            handle_failure(graph, task, Failure(code="check_failed", message=message, fault="execution"))


def succeed(graph: Graph, task: TaskRecord) -> None:
    owner = next(planners_above(graph.tasks, task), None)
    if task.finding is not None and (owner is None or owner.id != task.parent or task.is_helper):
        task.caveats, task.finding = [*task.caveats, task.finding], None
    task.failure = None
    keep_notes(graph, task)
    graph.move(task, "succeeded")


def _final_check(graph: Graph, owner: TaskRecord) -> TaskRecord:
    return [child for child in graph.children(owner) if child.kind == "check"][-1]
