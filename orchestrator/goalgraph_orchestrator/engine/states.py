"""The one table of what a task may become."""

from goalgraph_shared.contracts.views import TaskState

WORKING: frozenset[TaskState] = frozenset({"preparing", "ready", "running", "delayed"})
"""These make progress without a person."""
ACTIVE: frozenset[TaskState] = WORKING | {"waiting", "checking", "expanded"}
OPEN: frozenset[TaskState] = ACTIVE | {"pending"}

_ABANDONED: set[TaskState] = {"pending", "dropped"}
_STOPPED: set[TaskState] = {"failed", "cancelled", *_ABANDONED}
_LAUNCHED: set[TaskState] = {"ready", "delayed", "waiting", "expanded", "skipped"}

NEXT: dict[TaskState, set[TaskState]] = {
    "pending": {"preparing", *_LAUNCHED, *_STOPPED},
    "preparing": {"succeeded", "checking", *_LAUNCHED, *_STOPPED},
    "ready": {"running", "delayed", "waiting", *_STOPPED},
    "running": {"succeeded", "checking", "ready", "delayed", "waiting", *_STOPPED},
    "delayed": {"succeeded", "ready", "waiting", *_STOPPED},
    "waiting": {"ready", "delayed", "expanded", *_STOPPED},
    "checking": {"succeeded", "ready", "waiting", "expanded", *_STOPPED},
    "expanded": {"preparing", "succeeded", "checking", "waiting", *_STOPPED},
    # Only a replan or a person reopens a task that has ended.
    "succeeded": {"expanded", *_ABANDONED},
    "skipped": _ABANDONED,
    "failed": {"expanded", *_ABANDONED},
    "cancelled": {"expanded", *_ABANDONED},
    "dropped": {"pending"},
}


class IllegalTransition(Exception):
    """A bug: the table does not allow this."""
