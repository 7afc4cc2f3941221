"""Stopping a goal at a person's word."""

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.states import OPEN
from goalgraph_orchestrator.engine.tasks import cancel_open


def cancel(graph: Graph, by: str, *, keep_effects: bool = False) -> None:
    """A goal that is only undoing its effects goes on with that, unless they are to be kept."""
    if graph.has_ended:
        return
    if graph.root.state in OPEN:
        graph.goal.cancelled_by = by
    elif not keep_effects:
        return
    graph.goal.keeps_effects = keep_effects
    graph.save(graph.root)
    cancel_open(graph, list(graph.tasks.values()))
