"""The messages between workers and the coordinator. Each may be sent twice without harm.

A new field has a default, and a reader passes over those that it does not know. After any other change, all processes
must be upgraded together.
"""

import base64
import hmac
from typing import Annotated, Any, Literal

from pydantic import Field

from goalgraph_shared.contracts.base import Contract
from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.files import Read
from goalgraph_shared.contracts.outcome import Failure, Value
from goalgraph_shared.contracts.roles import EffectKind, ToolInfo
from goalgraph_shared.contracts.submission import Label
from goalgraph_shared.contracts.work import Assignment, Report, Step
from goalgraph_shared.jsondata import digest


class Claim(Contract):
    op: Literal["claim"]
    role: Label
    ticket: Label
    worker: Label
    toolset: Label | None = None
    is_eager: bool = False
    """It comes with a slot's report and has used up no ticket, so the task that it gets takes one off the queue."""


class ToolCall(Contract):
    tool: str
    args: Value
    args_digest: str
    occurrence: int = 0
    effect: EffectKind
    approval: bool = False
    is_repeat: bool = False
    """The agent has made this very call before, so a person decides."""
    definition: str
    reconcile: Literal["possible", "absent"] | None = None
    """The tool can find out what became of an open intent, or has found that nothing did."""
    is_polled: bool = False
    """Once made, the call is never made again: its tool looks for the result instead."""

    def key(self, goal_id: str, task_id: str) -> str:
        """The same for this call in every attempt and round."""
        return digest([goal_id, task_id, self.tool, self.args_digest, self.occurrence])[:32]


def callback_token(secret: str, goal_id: str, task_id: str, key: str) -> str:
    """Names one call, and proves that its task's worker gave it out."""
    task = base64.urlsafe_b64encode(task_id.encode()).decode().rstrip("=")
    return ".".join([goal_id, task, key, hmac.new(secret.encode(), key.encode(), "sha256").hexdigest()[:32]])


class Begin(Contract):
    """Ask for a permit to make one model call or tool call."""

    op: Literal["begin"]
    token: Label
    index: int
    reserve: Usage
    steps: list[Step] = Field(default_factory=list)
    """Earlier ones, to be recorded first."""
    call: ToolCall | None = None
    unpriced_model: str | None = None
    can_do_with_less: bool = False
    """If the budget has no room for this, the verdict is `declined`, and no person is asked."""


class Alone(Contract):
    """The worker runs nothing but this attempt from now on, so its death would be this task's doing."""

    op: Literal["alone"]
    token: Label


class Record(Contract):
    op: Literal["record"]
    token: Label
    step: Step


class Finish(Contract):
    op: Literal["finish"]
    token: Label
    report: Report


Operation = Annotated[Claim | Alone | Begin | Record | Finish, Field(discriminator="op")]

Verdict = Literal[
    "ok", "stale", "paused", "wait", "recorded", "reconcile", "poll", "declined", "refused", "unavailable"
]


class Reply(Contract):
    """
    - `stale`: the attempt is over. `paused`: it has just been ended, to wait.
    - `wait`: other calls hold the budget, or the ready tasks need another version of the tools.
    - `unavailable`: nothing is known; send it again.
    - `recorded`: the ledger has this call's outcome, in `step`.
    - `reconcile`: an earlier attempt may have made this call.
    - `declined`: a person does not want it made again, and `note` says why. The agent goes on without it.
    """

    verdict: Verdict = "ok"
    assignment: Assignment | None = None
    key: str | None = None
    step: Step | None = None
    note: str | None = None
    arguments: dict[str, Any] | None = None
    """What a person has changed the call's arguments to."""
    failure: Failure | None = None


class Batch(Contract):
    operations: list[Operation] = Field(max_length=1_000)


class Replies(Contract):
    replies: list[Reply]


class Cited(Contract):
    """Asks what the tasks before this one have read of these sources, and which patterns they searched."""

    sources: list[str] = Field(default_factory=list)
    reads: list[Read] = Field(default_factory=list)


class Heartbeat(Contract):
    worker: Label
    roles: list[Label]
    slots: int = Field(ge=0, le=1_000_000)
    tokens: list[Label]
    tools: dict[str, list[ToolInfo]] | None = None
    """By role. Sent once, and again if the reply asks for it."""
    named: list[str] = Field(default_factory=list)
    """Sent with `tools`: all that the worker has or is configured for, whether or not it offers them."""
    toolsets: dict[Label, Label] = Field(default_factory=dict)
    """By role: the id of this version of its tools."""
    leaving: bool = False


class HeartbeatReply(Contract):
    revoked: list[str]
    lease_seconds: float
    wants_tools: bool = False
