"""What it means that a request to an MCP server got no result.

The library reports a gateway's status, a reply that it cannot read and the server's own refusal all as `MCPError`.
Only the last says that nothing happened, so the HTTP exchange is watched to tell them apart.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import httpx2
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError, SessionNotFoundError
from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND

from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.contracts.roles import CHANGING, EffectKind
from goalgraph_shared.text import describe_error
from goalgraph_shared.toolkit import RetryableError, ToolError

_PASSING_STATUSES = frozenset({408, 425, 429})
_ERRORS_BEFORE_SENDING = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)


@dataclass
class Exchange:
    """The HTTP response to a request. There is none over stdio, or if the connection failed first."""

    status: int | None = None
    retry_after_seconds: float | None = None

    @property
    def has_passing_status(self) -> bool:
        if self.status is None:
            return False
        return self.status in _PASSING_STATUSES or self.status >= 500

    def describe(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self.status is None or self.status < 300:
            return describe_error(error)
        return f"HTTP {self.status} {httpx2.codes.get_reason_phrase(self.status)} ({error})"


_exchange: ContextVar[Exchange] = ContextVar("exchange")


@contextmanager
def watch_exchange() -> Iterator[Exchange]:
    """The library sends each request in a copy of its caller's context, so `note_response` finds this exchange."""
    exchange = Exchange()
    token = _exchange.set(exchange)
    try:
        yield exchange
    finally:
        _exchange.reset(token)


async def note_response(response: httpx2.Response) -> None:
    """Requests travel by POST. A GET only listens, or resumes a reply that has begun."""
    exchange = _exchange.get(None)
    if exchange is not None and response.request.method == "POST":
        exchange.status = response.status_code
        exchange.retry_after_seconds = _seconds_until(response.headers.get("retry-after", ""))


def _seconds_until(retry_after: str) -> float | None:
    if retry_after.isdecimal():
        return float(retry_after)
    with suppress(ValueError):
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    return None


def failure_of(error: Exception, exchange: Exchange, effect: EffectKind, message: str) -> Exception:
    """Choose what a call raises. `ToolError` and `RetryableError` tell the ledger that nothing happened."""
    if _never_arrived(error, exchange):
        return RetryableError(message)
    if _was_refused(error, exchange):
        return ToolError(message)
    if effect in CHANGING:
        # No outcome is recorded, so the ledger decides whether the call may be made again.
        return TaskFailed("tool_error", message, "passing", retry_after_seconds=exchange.retry_after_seconds)
    if exchange.has_passing_status or isinstance(error, ConnectionClosedError | RequestTimeoutError):
        return RetryableError(message, retry_after_seconds=exchange.retry_after_seconds)
    return ToolError(message)


def _never_arrived(error: Exception, exchange: Exchange) -> bool:
    if isinstance(error, SessionNotFoundError):
        return True
    # A connection that fails after a response has begun was only meant to resume that response.
    return exchange.status is None and isinstance(error.__cause__, _ERRORS_BEFORE_SENDING)


def _was_refused(error: Exception, exchange: Exchange) -> bool:
    """With these codes a server turns a request down. Any other may come from a tool that had begun, or a gateway."""
    if not isinstance(error, MCPError) or exchange.has_passing_status:
        return False
    return error.code in (INVALID_PARAMS, METHOD_NOT_FOUND)
