"""An attempt's life: its claim, a permit before each call and a step after it, and its report or lost lease."""

from goalgraph_orchestrator.engine import budget, effects
from goalgraph_orchestrator.engine.callbacks import defer
from goalgraph_orchestrator.engine.failures import blame_attempt, fail, handle_failure
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.inputs import background_of, evidence_for, inputs_of, uses_of, variables_of
from goalgraph_orchestrator.engine.looks import take_acceptance
from goalgraph_orchestrator.engine.outages import note_answer
from goalgraph_orchestrator.engine.permissions import files_of, planners_above, tools_of
from goalgraph_orchestrator.engine.plans import planned_of, planning_for, proposal_fault
from goalgraph_orchestrator.engine.records import AttemptRecord, TaskRecord
from goalgraph_orchestrator.engine.requests import ask, ask_for_budget
from goalgraph_orchestrator.engine.results import review_or_succeed, succeed
from goalgraph_orchestrator.engine.reuse import note_setup
from goalgraph_orchestrator.engine.tasks import end_attempt
from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.outcome import Failure, Value
from goalgraph_shared.contracts.protocol import Begin, Claim, Reply
from goalgraph_shared.contracts.work import Assignment, FailedDraft, Report, Step, describe_call
from goalgraph_shared.jsondata import as_text, digest
from goalgraph_shared.plans.references import escape, map_text
from goalgraph_shared.settings.prices import no_price

_MAX_EFFECTS = 50
_MAX_RESULT_CHARS = 300
_ONE_TOOL_CALL = Usage(tool_calls=1)
OK = Reply()
STALE = Reply(verdict="stale")
MAX_DEATHS = 3


def claim(graph: Graph, task: TaskRecord, claimed: Claim, secret: str) -> Assignment:
    note_setup(graph, task)
    task.attempts += 1
    task.token = f"{graph.goal.id}.{secret}"
    task.started_at = task.started_at or graph.now
    task.callback_secret = task.callback_secret or digest(["callback", secret])[:32]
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
        ready_at=task.ready_at,
    )
    graph.save(attempt)
    graph.goal.served_at = graph.now
    graph.outbox.tickets[task.spec.role] -= claimed.is_eager
    graph.move(task, "running", attempt=attempt.number, worker=claimed.worker)
    is_first_call = task.kind == "tool" and not task.steps and not graph.effects_of.get(task.id)
    if is_first_call and not budget.exceeded(graph, _ONE_TOOL_CALL, with_reservations=True):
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
    role = graph.world.catalogue.role(task.spec.role)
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
        must_run_alone=task.deaths > 0,
        prepaid=task.kind == "tool" and 0 in attempt.reserved,
        callback_secret=task.callback_secret,
        public_url=graph.world.settings.public_url,
    )
    if task.arguments is not None:
        assignment.spec = task.spec.model_copy(update={"args": map_text(task.arguments, escape)})
    if task.kind != "tool":
        _brief_model(graph, task, assignment)
    if task.kind == "agent":
        assignment.uses = uses_of(graph, task)
        assignment.draft = task.draft
    if task.kind == "plan":
        assignment.planning = planning_for(graph, graph.tasks[str(task.parent)])
    if task.kind == "check":
        assignment.ancestors_called = sorted(evidence_for(graph, task).called)
    return assignment


def _brief_model(graph: Graph, task: TaskRecord, assignment: Assignment) -> None:
    """Whose words the task holds, and what has been done before it."""
    own, owner = planned_of(graph.root).variables, planned_of(next(planners_above(graph.tasks, task)))
    assignment.data_variables = [name for name, value in assignment.variables.items() if own.get(name) != value]
    assignment.by_model, assignment.unattended = owner.proposal_by in ("planner", "refresh"), graph.brief.unattended
    assignment.feedback = [*background_of(graph), *task.feedback]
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


def live_attempt(graph: Graph, token: str) -> AttemptRecord | None:
    attempt = graph.attempts.get(token)
    return attempt if attempt is not None and attempt.outcome is None else None


def note_alone(graph: Graph, token: str) -> Reply:
    if (attempt := live_attempt(graph, token)) is None:
        return STALE
    attempt.is_alone = True
    graph.save(attempt)
    return OK


def begin(graph: Graph, asked: Begin) -> Reply:
    for step in asked.steps:
        record(graph, asked.token, step)
    reply = _permit(graph, asked)
    if asked.call is not None and reply.verdict in ("ok", "recorded", "reconcile"):
        task = graph.tasks[graph.attempts[asked.token].task]
        if (arguments := effects.amendment(graph, task, asked.call)) is not None:
            return reply.model_copy(update={"arguments": arguments})
    return reply


def _permit(graph: Graph, asked: Begin) -> Reply:
    if (attempt := live_attempt(graph, asked.token)) is None:
        return STALE
    if asked.index in attempt.recorded:
        return OK  # A copy of the request that was overtaken by the step itself.
    goal, task, call = graph.goal, graph.tasks[attempt.task], asked.call
    if asked.unpriced_model and budget.needs_price(goal.fixed_limits, graph.world.settings, goal.tenant):
        return Reply(
            verdict="refused", failure=Failure(code="no_price", message=no_price(asked.unpriced_model), fault="final")
        )
    effect = graph.effects.get(call.key(goal.id, task.id)) if call else None
    if effect is not None and (effect.token, effect.index) == (attempt.token, asked.index) and effect.state != "open":
        budget.charge(graph, attempt, asked.index, None)  # A copy of the request, overtaken by the call's callback.
    budget.release(graph, attempt, asked.index)
    if call is not None:
        if call.tool not in tools_of(graph.tasks, task, graph.world.catalogue.role(task.spec.role)):
            return Reply(
                verdict="refused",
                failure=Failure(code="tool_unavailable", message=f"the task may not call {call.tool}"),
            )
        if reply := effects.obstacle(graph, task, call):
            return reply
    if short := budget.exceeded(graph, asked.reserve, with_reservations=False):
        if asked.can_do_with_less:
            return Reply(verdict="declined")
        if task.is_look:
            message = f"the budget's {short[0]} did not cover it"
            return Reply(verdict="refused", failure=Failure(code="budget_exhausted", message=message, fault="final"))
        ask_for_budget(graph, task, *short, budget.projected(graph, task, *short))
        return Reply(verdict="paused")
    if budget.exceeded(graph, asked.reserve, with_reservations=True):
        return Reply(verdict="wait")
    budget.reserve(graph, attempt, asked.index, asked.reserve)
    if call is not None and (call.effect in effects.CHANGING or call.is_polled or effect is not None):
        return Reply(key=effects.record_intent(graph, task, attempt, asked, call))
    return OK


def record(graph: Graph, token: str, step: Step) -> Reply:
    attempt, effect = graph.attempts.get(token), graph.effects.get(step.effect or "")
    if attempt is not None and effect is not None and effect.task == attempt.task:
        effects.record_outcome(graph, effect, step)
    if attempt is None or attempt.outcome is not None:
        return STALE
    if step.index not in attempt.recorded:
        task = graph.tasks[attempt.task]
        attempt.recorded.append(step.index)
        task.steps += 1
        if step.kind == "model":
            note_answer(graph, task, step.name)
        elif step.error is None and step.name not in task.called:
            task.called = [*task.called, step.name]
        # An outcome that the ledger or a reconcile function gave had no permit: its call was charged before.
        is_paid = effect is not None and step.index not in attempt.reserved
        spent = budget.charge(graph, attempt, step.index, None if is_paid else step.usage)
        graph.save(attempt)
        graph.outbox.rows.steps.append((task.id, task.round, step.model_copy(update={"usage": spent})))
        if task.kind != "tool" or step.refused:
            graph.emit("step.refused" if step.refused else "step.recorded", task.id, kind=step.kind, name=step.name)
    return OK


def finish(graph: Graph, token: str, report: Report, changes: str | None = None) -> Reply:
    """`changes` is the task's base with the report's layer on top, if it has one."""
    if (attempt := live_attempt(graph, token)) is None:
        return OK if token in graph.attempts and graph.attempts[token].outcome == report.outcome else STALE
    task = graph.tasks[attempt.task]
    for step in report.steps:
        record(graph, token, step)
    end_attempt(graph, task, report.outcome, report.unspent)
    if report.outcome == "handed_back":
        if report.delay_seconds > 0:
            graph.move(task, "delayed", due_at=graph.now + report.delay_seconds)
        else:
            graph.move(task, "ready")
    elif report.deferral is not None:
        defer(graph, task, report.deferral)
    elif report.outcome == "asked":
        ask(graph, task, "question", f"question {task.id}", report.question or "", {"question": report.question})
    elif report.outcome == "failed":
        task.checks = report.checks
        if report.output is not None:
            task.draft = _draft_of(task, report, changes)
        handle_failure(graph, task, report.failure or Failure(code="internal_error", message="no reason was given"))
    elif task.is_look and report.proposal is None:
        take_acceptance(task, report)
        succeed(graph, task)
    elif task.kind == "plan":
        _take_proposal(graph, task, report)
    else:
        task.output, task.changes, task.finding = (report.output or Value(), changes or task.base, report.finding)
        task.sources, task.caveats, task.checks, task.reads = (
            report.sources,
            report.caveats,
            report.checks,
            report.reads,
        )
        task.call, task.shown = report.call, report.shown
        if task.draft is not None:
            task.called = list(dict.fromkeys([*task.draft.called, *task.called]))
        review_or_succeed(graph, task)
    return OK


def _draft_of(task: TaskRecord, report: Report, changes: str | None) -> FailedDraft:
    called_before = task.draft.called if task.draft else []
    return FailedDraft(
        output=report.output,
        changes=changes or task.base,
        sources=report.sources,
        caveats=report.caveats,
        reads=report.reads,
        shown=report.shown,
        called=list(dict.fromkeys([*called_before, *task.called])),
    )


def _take_proposal(graph: Graph, task: TaskRecord, report: Report) -> None:
    owner = graph.tasks[str(task.parent)]
    if failure := proposal_fault(graph, owner, report.proposal):
        blame_attempt(graph, task, failure)
        fail(graph, task, failure)
        return
    planned = planned_of(owner)
    planned.proposal, planned.proposal_by = report.proposal, "planner"
    graph.save(owner)
    task.changes = task.base
    graph.move(task, "succeeded")


def expire_lease(graph: Graph, token: str, claimed_before: float) -> None:
    """A death costs no retry. After one as its worker's only suspect the task runs alone, and only then they count."""
    attempt = live_attempt(graph, token)
    if attempt is None or attempt.claimed_at >= claimed_before:
        return
    task = graph.tasks[attempt.task]
    end_attempt(graph, task, "lost")
    graph.emit("lease.expired", task.id, role=task.spec.role, worker=attempt.worker)
    task.deaths += attempt.is_alone if task.deaths else attempt.is_suspect
    task.is_suspect = True
    if task.deaths >= MAX_DEATHS:
        message = "workers died or froze on this task, also when they ran no other; look at their logs"
        fail(graph, task, Failure(code="worker_killed", message=message))
    else:
        graph.move(task, "ready")
