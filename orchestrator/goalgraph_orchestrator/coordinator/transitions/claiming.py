"""A worker takes a ready task."""

from goalgraph_orchestrator.coordinator.transitions import budget
from goalgraph_orchestrator.coordinator.transitions.authority import files_of, planners_above, tools_of
from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.coordinator.transitions.inputs import ancestors, inputs_of, variables_of
from goalgraph_orchestrator.coordinator.transitions.planning import planning_for
from goalgraph_orchestrator.coordinator.transitions.reusing import note_setup
from goalgraph_orchestrator.coordinator.transitions.revisions import planned_of
from goalgraph_orchestrator.records import AttemptRecord, TaskRecord
from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.protocol import Claim
from goalgraph_shared.contracts.roles import Role
from goalgraph_shared.contracts.work import Assignment, describe_call
from goalgraph_shared.jsondata import as_text

_MAX_EFFECTS = 50
_MAX_RESULT_CHARS = 300
_ONE_TOOL_CALL = Usage(tool_calls=1)


def claim(graph: Graph, task: TaskRecord, claimed: Claim, secret: str) -> Assignment:
    note_setup(graph, task)
    task.attempts += 1
    task.token = f"{graph.goal.id}.{secret}"
    task.started_at = task.started_at or graph.now
    attempt = AttemptRecord(
        token=task.token,
        task=task.id,
        number=task.attempts,
        round=task.round,
        ticket=claimed.ticket,
        worker=claimed.worker,
        started_at=graph.now,
        claimed_at=graph.now,
        is_suspect=task.is_suspect,
    )
    graph.save(attempt)
    graph.goal.served_at = graph.now
    graph.move(task, "running", attempt=attempt.number, worker=claimed.worker)
    if task.kind == "tool" and not task.steps and not budget.exceeded(graph, _ONE_TOOL_CALL, with_reservations=True):
        budget.reserve(graph, attempt, 0, _ONE_TOOL_CALL)
    if task.kind == "plan" and not task.steps:
        owner = graph.tasks[str(task.parent)]
        planned_of(owner).troubles_seen = list(graph.index.troubles[owner.id])
        graph.save(owner)
    return assignment_of(graph, attempt)


def claim_again(graph: Graph, token: str) -> Assignment | None:
    """The reply to a claim was lost. The worker gets the same task, with a fresh lease."""
    attempt = graph.attempts[token]
    if attempt.outcome is not None:
        return None
    attempt.claimed_at = graph.now
    graph.save(attempt)
    return assignment_of(graph, attempt)


def assignment_of(graph: Graph, attempt: AttemptRecord) -> Assignment:
    """Without the journal, which the shell reads."""
    task = graph.tasks[attempt.task]
    role = graph.world.catalogue.roles.get(task.spec.role) or Role()
    assignment = Assignment(
        token=attempt.token,
        goal_id=graph.goal.id,
        task_id=task.id,
        attempt=attempt.number,
        round=task.round,
        kind=task.kind,
        spec=task.spec,
        role=role,
        tools=tools_of(graph.tasks, task, role),
        goal=None if task.kind == "tool" else graph.brief.goal,
        inputs=inputs_of(graph, task),
        variables=variables_of(graph, task),
        item=task.item,
        context={} if task.kind == "plan" else graph.brief.context,
        files=files_of(graph.tasks, task, graph.goal.tree),
        feedback=task.feedback,
        prepaid=task.kind == "tool" and 0 in attempt.reserved,
    )
    if task.kind != "tool":
        _brief_model(graph, task, assignment)
    if task.kind == "plan":
        assignment.planning = planning_for(graph, graph.tasks[str(task.parent)])
    if task.kind == "check" or any(check.quotes for check in task.spec.checks):
        earlier = ancestors(graph, task)
        assignment.ancestors_read = list(dict.fromkeys(read for each in earlier for read in each.reads))
        if task.kind == "check":
            assignment.ancestors_called = list(dict.fromkeys(name for each in earlier for name in each.called))
    return assignment


def _brief_model(graph: Graph, task: TaskRecord, assignment: Assignment) -> None:
    """Whose words the task holds, and what has been done before it."""
    own, owner = planned_of(graph.root).variables, planned_of(next(planners_above(graph.tasks, task)))
    assignment.data_variables = [name for name, value in assignment.variables.items() if own.get(name) != value]
    assignment.by_model, assignment.unattended = owner.proposal_by in ("planner", "refresh"), graph.brief.unattended
    replaced = (key for tool in assignment.tools for key in graph.abandoned_effects.get(tool, ()))
    for key in dict.fromkeys([*graph.effects_of.get(task.id, ()), *replaced]):
        effect = graph.effects[key]
        made_in = graph.attempts.get(effect.token)
        is_earlier = effect.is_abandoned or (made_in is not None and made_in.round < task.round)
        if (
            is_earlier
            and effect.state in ("done", "unknown")
            and (effect.task == task.id or task.revision > effect.revision)
        ):
            result = (
                f" gave {as_text(effect.outcome.result.inline)[:_MAX_RESULT_CHARS]}"
                if effect.outcome and effect.outcome.result
                else ", with an unknown outcome"
            )
            assignment.effects.append(describe_call(effect.tool, effect.args.inline) + result)
    del assignment.effects[:-_MAX_EFFECTS]
