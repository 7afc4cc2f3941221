"""The goal's own state follows from its tasks and requests."""

from goalgraph_orchestrator.coordinator.transitions.asking import waiting_on
from goalgraph_orchestrator.coordinator.transitions.graph import Graph
from goalgraph_orchestrator.coordinator.transitions.rounds import close_request
from goalgraph_orchestrator.coordinator.transitions.states import OPEN, WORKING
from goalgraph_orchestrator.coordinator.transitions.summary import summarise
from goalgraph_orchestrator.records import Summary
from goalgraph_shared.contracts.views import GoalState, Reason


def update_goal(graph: Graph) -> None:
    if graph.has_ended:
        return
    goal, root = graph.goal, graph.root
    is_working = any(graph.index.states[state] for state in WORKING) or root.state == "preparing"
    if not is_working or root.state not in OPEN:
        for request in [graph.requests[name] for name in graph.open_requests]:
            if not waiting_on(graph, request):
                close_request(graph, request, "withdrawn")
    if root.state == "succeeded":
        goal.result, goal.changes = root.output, root.changes
        _become(graph, "succeeded", None)
    elif root.state == "failed" and root.failure is not None:
        where = "" if "@" in (root.failure.task or "@") else f"task {root.failure.task}: "
        _become(graph, "failed", Reason(code=root.failure.code, message=where + root.failure.message))
    elif root.state == "cancelled":
        _become(graph, "cancelled", Reason(code="cancelled", message=f"cancelled by {goal.cancelled_by}"))
    elif graph.open_requests and not is_working:
        request = graph.requests[next(iter(graph.open_requests))]
        code = "budget_exhausted" if request.kind == "budget" else "needs_person"
        _become(graph, "waiting", Reason(code=code, message=request.message))
    else:
        has_plan = root.planned is not None and (root.planned.revision or root.planned.proposal)
        _become(graph, "running" if has_plan else "planning", None)
    goal.wake_at = _next_wake(graph)


def _become(graph: Graph, state: GoalState, reason: Reason | None) -> None:
    goal = graph.goal
    goal.reason = reason
    if state == goal.state:
        return
    is_busy = state in ("planning", "running")
    goal.spent_seconds, goal.counting_since = goal.seconds(graph.now), graph.now if is_busy else None
    goal.state, goal.summary = state, Summary() if is_busy else summarise(graph)
    goal.ended_at = graph.now if graph.has_ended else None
    graph.emit(f"goal.{state}", **(reason.model_dump() if reason else {}))


def out_of_time_at(graph: Graph) -> float | None:
    goal = graph.goal
    if goal.counting_since is None:
        return None
    return goal.counting_since + goal.budget["seconds"] - goal.spent_seconds


def _next_wake(graph: Graph) -> float | None:
    if graph.has_ended:
        return None
    timer = graph.index.next_timer()
    times = [timer and timer[0], out_of_time_at(graph)]
    if graph.brief.request_expiry_seconds:
        times += [graph.requests[name].expires_at for name in graph.open_requests]
    return min((each for each in times if each is not None), default=None)
