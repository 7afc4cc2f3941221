"""A person's command that is sent again, with the same idempotency key, does nothing."""

from collections.abc import Callable

from goalgraph_orchestrator.engine.graph import Graph

_MAX_COMMANDS_KEPT = 20


def once(graph: Graph, command: str | None, transition: Callable[[Graph], None]) -> None:
    """`command` is a digest of a request with its idempotency key, if it has one."""
    if command in graph.goal.commands:
        return
    transition(graph)
    if command is not None:
        graph.goal.commands = [*graph.goal.commands, command][-_MAX_COMMANDS_KEPT:]
