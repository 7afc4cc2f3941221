"""A person's reply to a request."""

from typing import Any, Literal

from goalgraph_orchestrator.engine import budget
from goalgraph_orchestrator.engine.effects import is_declined, record_outcome
from goalgraph_orchestrator.engine.failures import fail
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.permissions import plan_authority
from goalgraph_orchestrator.engine.plans import accept_persons_plan, planned_of, require_valid
from goalgraph_orchestrator.engine.records import ROOT, RequestRecord, TaskRecord
from goalgraph_orchestrator.engine.requests import waiting_on
from goalgraph_orchestrator.engine.retries import rerun_failed
from goalgraph_orchestrator.engine.tasks import add_feedback, close_request, new_round
from goalgraph_orchestrator.engine.waits import resume
from goalgraph_orchestrator.errors import Conflict, NotFound
from goalgraph_shared.contracts.messages import MAX_PAYLOAD_BYTES
from goalgraph_shared.contracts.outcome import Failure, ReasonCode, Value
from goalgraph_shared.contracts.views import Decision
from goalgraph_shared.contracts.work import Step
from goalgraph_shared.jsondata import digest, encode
from goalgraph_shared.plans.schemas import argument_problems, mismatches
from goalgraph_shared.problems import InvalidInput, Problem

Verdict = Literal["approved", "rejected", "answered"]

_ANSWERABLE = ("question", "effect", "failure")
_REJECTION_CODES: dict[str, ReasonCode] = {"budget": "budget_exhausted", "effect": "unknown_effect"}


def decide(graph: Graph, request_id: str, verdict: Verdict, decision: Decision, key_name: str) -> RequestRecord:
    if (request := graph.requests.get(request_id)) is None:
        raise NotFound("request", request_id)
    sent = digest(decision.model_dump(mode="json", exclude_defaults=True))[:32]
    if request.state != "open":
        if (request.state, request.decided_by, request.by) == (verdict, key_name, decision.by) and request.decision in (
            None,
            sent,
        ):
            return request
        raise Conflict(f"the request {request_id} is already {request.state}")
    tasks = waiting_on(graph, request)
    _require_fitting(graph, request, verdict, decision)
    request.decided_by, request.by, request.note = key_name, decision.by, decision.note
    request.decision = sent
    request.detail = request.detail | _decided(graph, request, verdict, decision)
    close_request(graph, request, verdict)
    if verdict == "rejected" and not is_declined(request):
        who, note = decision.by or key_name, f": {decision.note}" if decision.note else ""
        refuse(graph, request, _REJECTION_CODES.get(request.kind, "rejected"), f"rejected by {who}{note}")
        return request
    if request.kind == "budget":
        graph.goal.budget |= request.detail["new_limits"]
        graph.goal.fixed_limits = sorted(
            {*graph.goal.fixed_limits, *(decision.budget.given() if decision.budget else ())}
        )
    for task in tasks:
        _grant(graph, task, request, decision)
        resume(graph, task)
    return request


def _decided(graph: Graph, request: RequestRecord, verdict: Verdict, decision: Decision) -> dict[str, Any]:
    """What the person chose beyond the verdict."""
    if verdict == "answered":
        return {"answer": decision.text if decision.result is None else decision.result}
    if verdict == "rejected":
        return {}
    if request.kind == "budget":
        return {"new_limits": _new_limits(graph, request, decision)}
    if decision.plan is not None:
        return {"edited_plan": decision.plan.to_data()}
    return {} if decision.arguments is None else {"arguments": decision.arguments}


def refuse(graph: Graph, request: RequestRecord, code: ReasonCode, how: str) -> None:
    """Fail what waited on a request that was rejected or has expired."""
    tasks = [graph.root] if request.kind == "budget" else waiting_on(graph, request)
    for task in tasks:
        if request.kind == "tool_call":
            graph.goal.rejected.setdefault(request.detail["tool"], []).append(request.detail["args_digest"])
        what = f"the call of {request.detail['tool']}" if request.kind == "tool_call" else f"the {request.kind} request"
        evidence = [each["message"] for each in request.detail.get("failures", [])] or [request.message]
        # A plan may do without one call. It may not find another way to what a person said no to.
        may_replan = request.kind == "tool_call"
        failure = Failure(
            code=code, message=f"{what} was {how}", fault="plan" if may_replan else "final", evidence=evidence
        )
        fail(graph, task, failure)


def _require_fitting(graph: Graph, request: RequestRecord, verdict: Verdict, decision: Decision) -> None:
    if decision.arguments is not None:
        _require_allowed_arguments(graph, request, verdict, decision.arguments)
    if verdict == "answered":
        if request.kind not in _ANSWERABLE:
            raise Conflict(f"a {request.kind} request takes no answer; approve or reject it")
        if not decision.text and not (request.kind == "effect" and decision.result is not None):
            raise InvalidInput("the answer is empty; give it as 'text'")
    elif verdict == "approved":
        if request.kind == "question":
            raise Conflict("a question cannot be approved; answer or reject it")
        for name in ("plan", "budget"):
            if getattr(decision, name) is not None and request.kind != name:
                raise InvalidInput(f"'{name}' applies only to a {name} request, and this is a {request.kind} request")
        if decision.plan is not None:
            try:
                require_valid(graph, graph.tasks[request.task or ROOT], decision.plan, by_model=False)
            except InvalidInput as error:
                raise error.under("plan") from None
        if request.kind == "budget":
            _new_limits(graph, request, decision)


def _require_allowed_arguments(graph: Graph, request: RequestRecord, verdict: Verdict, args: dict[str, Any]) -> None:
    """An approver chooses the arguments, but gets no more than the role has."""
    spec, catalogue = graph.tasks[request.task or ROOT].spec, graph.world.catalogue
    tool = {"tool_call": request.detail.get("tool"), "task": spec.tool}.get(request.kind)
    if verdict != "approved" or tool is None:
        raise InvalidInput("'arguments' applies only to the approval of a call, or of a tool task")
    if len(encode(args)) > MAX_PAYLOAD_BYTES:
        raise InvalidInput([Problem(("arguments",), f"are over the limit of {MAX_PAYLOAD_BYTES:,} bytes; send less")])
    info, role = catalogue.tool(spec.role, tool), catalogue.roles.get(spec.role)
    problems = argument_problems(args, info.parameters, ("arguments",)) if info else []
    for name, schema in role.arguments.get(tool, {}).items() if role and not problems else ():
        problems += mismatches(args[name], schema, ("arguments", name)) if name in args else []
    if problems:
        raise InvalidInput(problems)


def _new_limits(graph: Graph, request: RequestRecord, decision: Decision) -> dict[str, float]:
    settings, goal, name = graph.world.settings, graph.goal, request.detail["limit"]
    if decision.budget is not None:
        budget.require_within_ceiling(decision.budget, settings, goal.tenant)
        limits = decision.budget.given()
    else:
        limits = budget.top_up(graph, name, request.detail["needed"], request.detail.get("fan_out", {}))
    if limits.get(name, 0) <= goal.budget[name]:
        raise InvalidInput(f"the budget's {name} must rise above {goal.budget[name]:,}, within the tenant's ceiling")
    return limits


def _grant(graph: Graph, task: TaskRecord, request: RequestRecord, decision: Decision) -> None:
    is_answer = request.state == "answered"
    if request.kind == "task":
        task.is_approved, task.arguments = True, decision.arguments
    elif request.kind == "plan":
        if decision.plan is not None:
            accept_persons_plan(graph, task, decision.plan, decision.by or str(request.decided_by), decision.note or "")
        proposal = planned_of(task).proposal
        assert proposal is not None
        graph.goal.approved = sorted({*graph.goal.approved, *plan_authority(proposal.plan, graph.world.catalogue)})
    elif request.kind == "question":
        new_round(graph, task)
        add_feedback(task, f"You asked: {request.message}\nThe answer: {decision.text}")
    elif request.kind == "effect":
        effect = graph.effects[request.detail["key"]]
        if is_answer:
            step = Step(
                index=effect.index, kind="tool", name=effect.tool, result=Value(inline=request.detail["answer"])
            )
            record_outcome(graph, effect, step)
        else:
            effect.state = "absent"
            graph.save(effect)
    elif request.kind == "failure":
        if is_answer:
            planned_of(task).advice = decision.text
        else:
            rerun_failed(graph, task)
