"""A person's new direction for a goal that is under way. Until the plan is revised, no call with an effect starts."""

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.records import Wait
from goalgraph_orchestrator.engine.tasks import drop, interrupt, new_round, reopen_group
from goalgraph_orchestrator.engine.waits import resume, suspend
from goalgraph_orchestrator.errors import Conflict

MAX_DIRECTIONS = 50


def steer(graph: Graph, text: str, by: str) -> None:
    root, planned = graph.root, graph.root.planned
    assert planned is not None
    if graph.has_ended:
        raise Conflict(f"the goal has ended ({graph.goal.state}); go on from it with a new goal that `follows` it")
    if not (planned.by_model if graph.brief.replan is None else graph.brief.replan):
        raise Conflict("this goal's plan may not be changed; to be steered, a goal is submitted with `replan`")
    if len(planned.directions) >= MAX_DIRECTIONS:
        raise Conflict(f"the goal has been steered {MAX_DIRECTIONS} times, which is the limit; submit a new one")
    planned.directions = [*planned.directions, text]
    graph.emit("goal.steered", by=by, message=text)
    # Whatever a planner has begun or proposed was made without the direction.
    for child in graph.children(root):
        if child.kind == "plan" and child.state != "succeeded":
            drop(graph, child)
    if planned.proposal_by == "planner":
        planned.proposal = None
    for request in [graph.requests[name] for name in graph.open_requests]:
        if request.kind in ("tool_call", "task"):
            task = graph.tasks[str(request.task)]
            interrupt(graph, task, "paused")
            suspend(graph, task, Wait("revision", task.id))
    if root.is_launched and root.state != "expanded":
        interrupt(graph, root, "dropped")
        reopen_group(graph, root)
    graph.save(root)


def is_due_for_planner(graph: Graph) -> bool:
    """A planner that has failed at it is a trouble like any other."""
    troubles = graph.index.troubles[graph.root.id]
    return graph.is_steered and not any(graph.tasks[name].kind == "plan" for name in troubles)


def has_calls_under_way(graph: Graph) -> bool:
    """They end first, so that the planner sees their results and the revision cuts none off."""
    return any(each.state == "open" and each.task not in graph.index.waits for each in graph.effects.values())


def follow_revision(graph: Graph) -> None:
    """Let what the revision kept go on. An agent starts a new round, since it chose its next call unsteered."""
    for task in list(graph.tasks.values()):
        is_held = task.wait is not None and task.wait.kind == "revision"
        is_at_work = not task.is_at_rest and task.state in ("ready", "running", "delayed")
        if task.kind == "agent" and (task.steps or task.token) and (is_held or is_at_work):
            interrupt(graph, task, "dropped")
            new_round(graph, task)
            graph.save(task)
        if is_held or (task.state == "running" and task.token is None):
            resume(graph, task)
