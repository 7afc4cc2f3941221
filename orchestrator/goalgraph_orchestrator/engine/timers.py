"""What falls due: waits, delays, lost preparations, expired requests and the goal's time."""

from goalgraph_orchestrator.engine.callbacks import time_out
from goalgraph_orchestrator.engine.decisions import refuse
from goalgraph_orchestrator.engine.failures import fail
from goalgraph_orchestrator.engine.flow import PLANNER_PAUSE_SECONDS, prepare_again
from goalgraph_orchestrator.engine.goals import out_of_time_at
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.plans import has_catalogue, planned_of
from goalgraph_orchestrator.engine.requests import ask_for_budget
from goalgraph_orchestrator.engine.signals import end_wait
from goalgraph_orchestrator.engine.states import OPEN
from goalgraph_orchestrator.engine.tasks import close_request
from goalgraph_orchestrator.engine.toolsets import look_for_worker
from goalgraph_shared.contracts.outcome import Failure


def wake(graph: Graph) -> None:
    while (timer := graph.index.next_timer()) and timer[0] <= graph.now:
        task = graph.tasks[timer[1]]
        if task.state == "preparing":
            prepare_again(graph, task)
        elif task.wait is not None and task.wait.kind == "worker":
            look_for_worker(graph, task)
        elif task.is_at_rest:
            (end_wait if task.kind == "wait" else time_out)(graph, task)
        elif task.kind == "plan" and not has_catalogue(graph, task):
            task.due_at = graph.now + PLANNER_PAUSE_SECONDS
            graph.save(task)
        else:
            graph.move(task, "ready")
    for request in [graph.requests[name] for name in graph.open_requests]:
        if request.state == "open" and request.expires_at is not None and request.expires_at <= graph.now:
            close_request(graph, request, "expired")
            if graph.root.state in OPEN:  # Another request may have expired with it, and failed the goal.
                refuse(graph, request, "request_expired", "not answered in time")
    deadline = out_of_time_at(graph)
    if deadline is not None and deadline <= graph.now and graph.root.state in OPEN:
        _run_out_of_time(graph)


def _run_out_of_time(graph: Graph) -> None:
    goal = graph.goal
    planned = planned_of(graph.root)
    if graph.root.state == "checking" and planned.look is not None:
        failure = Failure(code="budget_exhausted", message="the budget's seconds did not cover it", fault="final")
        fail(graph, graph.tasks[str(planned.planner)], failure)
        return
    if graph.brief.unattended:
        message = f"the budget of {goal.budget['seconds']:g} seconds ran out"
        fail(graph, graph.root, Failure(code="budget_exhausted", message=message, fault="final"))
        return
    for task in list(graph.tasks.values()):
        if task.state in ("ready", "running", "delayed") and not task.is_at_rest:
            ask_for_budget(graph, task, "seconds", goal.seconds(graph.now) + 1)
