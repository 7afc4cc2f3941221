"""Each role's backlog and pool."""

from goalgraph.operations.calls import Operation, fetch, fetch_all, path_of
from goalgraph_shared.contracts.queues import QueueView


def queues() -> Operation[list[QueueView]]:
    """Every role's backlog, workers and slots."""
    return fetch_all(QueueView, path_of("queues"))


def scale(role: str, processes: int | None) -> Operation[QueueView]:
    """Set how many processes `up` runs for a role. `None` returns to the role's configured range."""
    return fetch(QueueView, "POST", path_of("queues", role, "scale"), {"processes": processes})
