"""How a task turned out, and the evidence for it."""

from typing import Any, Literal

from pydantic import Field

from goalgraph_shared.contracts.base import Contract
from goalgraph_shared.contracts.files import Hash

INLINE_BYTES = 8_192

Fault = Literal["passing", "execution", "plan", "final"]
"""Who is at fault decides what comes next: a retry, a correction, a new plan, or nothing."""

ReasonCode = Literal[
    "blocked",
    "budget_exhausted",
    "cancelled",
    "check_failed",
    "conflict",
    "context_too_long",
    "internal_error",
    "invalid_arguments",
    "invalid_output",
    "invalid_plan",
    "loop",
    "missing_ability",
    "model_error",
    "model_key_refused",
    "model_unreachable",
    "needs_person",
    "no_model",
    "no_price",
    "not_done",
    "rejected",
    "request_expired",
    "too_many_failures",
    "too_many_steps",
    "timeout",
    "tool_error",
    "tool_unavailable",
    "unknown_effect",
    "worker_killed",
]


class Value(Contract):
    """JSON that travels inline when it is small, and as a blob when it is not."""

    inline: Any = None
    blob: Hash | None = None
    excess: str | None = None
    """The outputs of a `for_each` were too large to gather. That fails only whatever reads them."""


def fits_inline(content: bytes) -> bool:
    # Parsers have limits on nesting, and an inline value lies some levels deep in its message.
    return len(content) <= INLINE_BYTES and (len(content) < 256 or content.count(b"[") + content.count(b"{") <= 128)


class Source(Contract):
    source: str
    quote: str = ""


class CheckResult(Contract):
    check: str
    passed: bool
    detail: str = ""


class Outage(Contract):
    """A model is overloaded or away, so the task waits for it and uses up no retry."""

    model: str
    patience_seconds: float


class Failure(Contract):
    code: ReasonCode
    message: str
    fault: Fault = "plan"
    task: str | None = None
    tried: list[str] = Field(default_factory=list)
    evidence: list[str] = Field(default_factory=list)
    assumption: str | None = None
    """What the plan took for granted and proved false."""
    retry_after_seconds: float | None = None
    outage: Outage | None = None


class TaskFailed(Exception):
    def __init__(self, code: ReasonCode, message: str, fault: Fault = "plan", **details: Any) -> None:
        super().__init__(message)
        self.failure = Failure(code=code, message=message, fault=fault, **details)
