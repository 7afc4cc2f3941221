"""Stopping a goal at a person's word."""

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.tasks import cancel_open


def cancel(graph: Graph, by: str) -> None:
    if not graph.has_ended:
        graph.goal.cancelled_by = by
        cancel_open(graph, list(graph.tasks.values()))
