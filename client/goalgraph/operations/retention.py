"""Removing goals and their data. These need the scope `admin`."""

from goalgraph.operations.calls import Call, Operation, path_of, send
from goalgraph_shared.contracts.retention import Pruned
from goalgraph_shared.jsondata import encode

_PRUNE_SECONDS = 6 * 3_600


def delete(goal_id: str) -> Operation[None]:
    """Remove a goal that has ended, with all that was recorded about it."""
    yield from send(Call("DELETE", path_of("goals", goal_id)))


def prune(*, older_than_days: float | None = None) -> Operation[Pruned]:
    """Remove every tenant's goals that ended longer ago (default: `retention.days`), and then unused blobs."""
    call = Call("POST", path_of("prune"), encode({"older_than_days": older_than_days}), timeout_seconds=_PRUNE_SECONDS)
    return Pruned.model_validate_json((yield from send(call)))
