"""A task of the user's own Celery app as a tool. It is sent once, and then only looked for in the result backend."""

import inspect
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import wraps
from typing import TYPE_CHECKING, Any
from uuid import UUID

from pydantic_core import to_jsonable_python

from goalgraph_shared.contracts.roles import EffectKind
from goalgraph_shared.problems import unknown
from goalgraph_shared.toolkit import DECLARATION, Deferred, RetryableError, ToolContext, ToolError, tool

if TYPE_CHECKING:
    from celery import Celery, Task
    from celery.result import AsyncResult

_HOLD_SECONDS = 2.0
"""A call whose task takes longer than this gives up its worker's slot."""
_POLL_SECONDS = 0.05
_CONTEXT = "_goalgraph_context"


def celery_tool(
    app: "Celery",
    task: str,
    /,
    *,
    effect: EffectKind = "irreversible",
    approval: bool = False,
    name: str | None = None,
    reconcile: Callable[..., Any] | None = None,
    timeout_seconds: float = 86_400,
) -> Callable[..., Any]:
    """Offer a task of your own Celery app as a tool. Keep what this returns in a variable of a tool module.

    The task runs on your broker and workers, with the call's idempotency key as its id. Its function gives the
    schema and the description, and the last part of its name that of the tool. The other options are those of `tool`.
    """
    registered = _find(app, task)
    # This refuses a bad timeout now, and not after the task was sent.
    Deferred(timeout_seconds)

    def outcome(result: "AsyncResult[Any]", deadline: float = 0.0) -> Any:
        while not _is_ready(result):
            if time.monotonic() >= deadline:
                raise Deferred(timeout_seconds)
            time.sleep(_POLL_SECONDS)
        if not result.successful():
            raise ToolError(f"the Celery task {task} ended as {result.state}: {result.result!r}")
        return result.result

    @wraps(registered.run)
    def send(**arguments: Any) -> Any:
        key = arguments.pop(_CONTEXT).idempotency_key
        _prepare_to_send(app, task, key)
        sendable = {each: _sendable(value) for each, value in arguments.items()}
        result = registered.apply_async(kwargs=sendable, task_id=key)
        return outcome(result, time.monotonic() + _HOLD_SECONDS)

    def poll(ctx: ToolContext) -> Any:
        return outcome(registered.AsyncResult(ctx.idempotency_key))

    signature = inspect.signature(registered.run)
    context = inspect.Parameter(_CONTEXT, inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=ToolContext)
    vars(send)["__signature__"] = signature.replace(parameters=[context, *signature.parameters.values()])
    declare = tool(effect=effect, approval=approval, name=name or task.rpartition(".")[2], reconcile=reconcile)
    declaration = getattr(declare(send), DECLARATION)
    setattr(send, DECLARATION, replace(declaration, poll=poll))
    return send


def _prepare_to_send(app: "Celery", task: str, task_id: str) -> None:
    """Find an outage while nothing has been sent and a retry is safe, and clear the result of an earlier round."""
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
        app.backend.forget(task_id)
    except NotImplementedError:
        pass  # Not every result backend can forget.
    except Exception as error:
        raise RetryableError(f"cannot reach the broker or the result backend of {task}: {error}") from None


def _find(app: "Celery", name: str) -> "Task[..., Any]":
    if name not in app.tasks:
        app.loader.import_default_modules()
    if name not in app.tasks:
        known = [each for each in app.tasks if not each.startswith("celery.")]
        raise ValueError(f"{unknown('Celery task', name, known)} (import the module that defines it first)")
    task = app.tasks[name]
    if task.ignore_result or not _stores_results(app):
        raise ValueError(
            f"the result of {name} is not stored; give its app a result_backend other than rpc://, "
            "and the task ignore_result=False"
        )
    return task


def _stores_results(app: "Celery") -> bool:
    """An RPC backend does not count, because it sends a result to the sender's process alone."""
    from celery.backends.base import DisabledBackend

    if isinstance(app.backend, DisabledBackend):
        return False
    return not app.backend.as_uri().startswith("rpc:")


def _is_ready(result: "AsyncResult[Any]") -> bool:
    with suppress(Exception):  # The task goes on while its backend is away.
        return result.ready()
    return False


def _sendable(value: Any) -> Any:
    if isinstance(value, date | Decimal | UUID | bytes):
        # Celery's JSON has forms of its own for these types, and gives them back to the task as they were.
        return value
    return to_jsonable_python(value)
