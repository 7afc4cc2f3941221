"""A person's reply has to fit its request. One that does not is refused before anything changes."""

from typing import Any, Literal

from goalgraph_orchestrator.engine import budget
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.plans import require_valid
from goalgraph_orchestrator.engine.records import ROOT, RequestRecord
from goalgraph_orchestrator.errors import Conflict
from goalgraph_shared.contracts.messages import MAX_PAYLOAD_BYTES
from goalgraph_shared.contracts.views import Decision
from goalgraph_shared.jsondata import encode
from goalgraph_shared.plans.schemas import argument_problems, mismatches
from goalgraph_shared.problems import InvalidInput, Problem

Choice = Literal["approved", "rejected", "answered"]

_ANSWERABLE = ("question", "effect", "failure", "undo")


def require_fitting(graph: Graph, request: RequestRecord, choice: Choice, decision: Decision) -> None:
    if decision.arguments is not None:
        _require_allowed_arguments(graph, request, choice, decision.arguments)
    if choice == "answered":
        _require_answer(request, decision)
    elif choice == "approved":
        _require_fitting_approval(graph, request, decision)


def _require_answer(request: RequestRecord, decision: Decision) -> None:
    if request.kind not in _ANSWERABLE:
        raise Conflict(f"a {request.kind} request takes no answer; approve or reject it")
    has_result = request.kind == "effect" and decision.result is not None
    if not decision.text and not has_result:
        raise InvalidInput("the answer is empty; give it as 'text'")


def _require_fitting_approval(graph: Graph, request: RequestRecord, decision: Decision) -> None:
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
        new_limits(graph, request, decision)


def _require_allowed_arguments(graph: Graph, request: RequestRecord, choice: Choice, args: dict[str, Any]) -> None:
    """An approver chooses the arguments, but gets no more than the role has."""
    task = graph.tasks[request.task or ROOT]
    tool = None
    if request.kind == "tool_call":
        tool = request.detail["tool"]
    elif request.kind == "task":
        tool = task.spec.tool
    if choice != "approved" or tool is None:
        raise InvalidInput("'arguments' applies only to the approval of a call, or of a tool task")
    if len(encode(args)) > MAX_PAYLOAD_BYTES:
        raise InvalidInput([Problem(("arguments",), f"are over the limit of {MAX_PAYLOAD_BYTES:,} bytes; send less")])
    info = graph.world.catalogue.tool(task.spec.role, tool)
    if info is not None and (problems := argument_problems(args, info.parameters, ("arguments",))):
        raise InvalidInput(problems)
    problems = []
    for name, schema in graph.role_of(task).arguments.get(tool, {}).items():
        if name in args:
            problems += mismatches(args[name], schema, ("arguments", name))
    if problems:
        raise InvalidInput(problems)


def new_limits(graph: Graph, request: RequestRecord, decision: Decision) -> dict[str, float]:
    """Gives the limits that an approval of a request for budget sets. Raises if they would not help."""
    goal = graph.goal
    name = request.detail["limit"]
    if decision.budget is None:
        limits = budget.top_up(graph, name, request.detail["needed"], request.detail.get("fan_out", {}))
    else:
        budget.require_within_ceiling(decision.budget, graph.world.settings, goal.tenant)
        limits = decision.budget.given()
    if limits.get(name, 0) <= goal.budget[name]:
        raise InvalidInput(f"the budget's {name} must rise above {goal.budget[name]:,}, within the tenant's ceiling")
    return limits
