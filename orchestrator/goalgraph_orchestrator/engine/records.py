"""A goal's state as plain records. Times are seconds since the epoch, by the database's clock."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.files import Read
from goalgraph_shared.contracts.library import Note
from goalgraph_shared.contracts.operations import Scope
from goalgraph_shared.contracts.outcome import CheckResult, Failure, Source, Value
from goalgraph_shared.contracts.plan import TaskSpec
from goalgraph_shared.contracts.schedules import Run, Timing
from goalgraph_shared.contracts.views import (
    EffectState,
    GoalState,
    Reason,
    RequestKind,
    RequestState,
    RevisionView,
    TaskKind,
    TaskState,
    WaitKind,
)
from goalgraph_shared.contracts.work import Extent, FailedDraft, Look, Proposal, Step

ROOT = "@goal"
"""The hidden task that owns the goal's plan. Ids that the coordinator makes contain '@'."""


@dataclass(slots=True)
class Summary:
    """Gathered from the tasks when the goal ends or waits, so that reading a goal reads one row."""

    sources: list[Source] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    partial: dict[str, Value] = field(default_factory=dict)
    drafts: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Refresh:
    earlier: str
    keep_reads: bool = False
    is_reusing: bool = True
    """False once a person has rolled the goal back, and so wants work done again."""


@dataclass(slots=True)
class Reused:
    goal: str
    """The goal in which the work was done."""
    saved: Usage


@dataclass(frozen=True, slots=True)
class Wait:
    """What a `delayed` task waits for, unless it is only backing off."""

    kind: WaitKind
    task: str
    name: str | None = None
    """The signal, the tool that calls back, the model, or the role."""
    until: float | None = None
    key: str | None = None
    """Of the call in the ledger."""
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Exchange:
    """What a follow-up knows of one earlier goal."""

    id: str
    goal: str
    outcome: str
    sources: str = ""


@dataclass(slots=True)
class GoalRecord:
    id: str
    tenant: str
    submitted_by: str
    created_at: float
    state: GoalState
    budget: dict[str, float]
    title: str | None = None
    """For a plan that came without a goal in words."""
    tree: str | None = None
    idempotency_key: str | None = None
    fingerprint: str | None = None
    answers_in_text: bool = False
    version: int = 0
    """Counts commits. Each row carries the version that last wrote it, so a replica can catch up."""
    events: int = 0
    revision: int = 0
    fixed_limits: list[str] = field(default_factory=list)
    """The budget's fields that someone set, which do not grow with a person's plan."""
    usage: Usage = field(default_factory=Usage)
    reserved: Usage = field(default_factory=Usage)
    usage_by_role: dict[str, Usage] = field(default_factory=dict)
    planned_tasks: int = 0
    replans: int = 0
    stages: int = 0
    spent_seconds: float = 0.0
    counting_since: float | None = None
    served_at: float = 0.0
    wake_at: float | None = None
    ended_at: float | None = None
    approved: list[str] = field(default_factory=list)
    """The authority of the plans that a person approved."""
    rejected: dict[str, list[str]] = field(default_factory=dict)
    """By tool, the digests of arguments that a person rejected."""
    progress: dict[str, int] = field(default_factory=dict)
    result: Value | None = None
    changes: str | None = None
    reason: Reason | None = None
    cancelled_by: str | None = None
    refresh: Refresh | None = None
    warnings: list[str] = field(default_factory=list)
    summary: Summary = field(default_factory=Summary)
    waits: list[Wait] = field(default_factory=list)
    """The first of its tasks' waits."""
    probers: dict[str, str] = field(default_factory=dict)
    """By model that is away: the task that keeps trying it."""
    awaits: str | None = None
    """The goal that it follows, until that has ended."""
    concurrency_key: str | None = None
    is_queued: bool = False
    """It has not had its turn with its concurrency key."""
    commands: list[str] = field(default_factory=list)
    """Digests of the latest retries and directions, so that one that is sent again does nothing."""

    @property
    def is_held(self) -> bool:
        """None of its tasks may start."""
        return self.is_queued or self.awaits is not None

    def seconds(self, now: float) -> float:
        return self.spent_seconds + (0.0 if self.counting_since is None else now - self.counting_since)


@dataclass(slots=True)
class Planned:
    """What a planner task knows of the plan that it owns."""

    may_replan: bool
    by_model: bool = True
    revision: int = 0
    result: Any = None
    variables: dict[str, Value] = field(default_factory=dict)
    proposal: Proposal | None = None
    """Waits for a person, or for budget."""
    proposal_by: str = "planner"
    planner: str | None = None
    """The child that is working on the next revision."""
    is_models_plan: bool = False
    """A model wrote the current revision."""
    look: Look | None = None
    """What that child is to look at, if its work is a look."""
    look_caveats: list[str] = field(default_factory=list)
    """What the closing look had to say about the result."""
    troubles_seen: list[str] = field(default_factory=list)
    failed_plans: list[str] = field(default_factory=list)
    past_failures: list[str] = field(default_factory=list)
    advice: str | None = None
    earlier: list[Exchange] = field(default_factory=list)
    """The chain of goals that this one follows, oldest first."""
    directions: list[str] = field(default_factory=list)
    """What people have said to steer the goal."""
    directions_seen: int = 0
    """How many of them the latest planner was given."""
    directions_met: int = 0
    """How many of them the plan answers to."""


@dataclass(slots=True)
class TaskRecord:
    id: str
    kind: TaskKind
    spec: TaskSpec
    position: int
    parent: str | None = None
    needs: list[str] = field(default_factory=list)
    state: TaskState = "pending"
    rank: float = 0.0
    """The longest path from here to the goal's end, in seconds."""
    revision: int = 0
    round: int = 1
    attempts: int = 0
    steps: int = 0
    retries: int = 0
    corrections: int = 0
    deaths: int = 0
    is_suspect: bool = False
    """It has lost a worker, and may have been the cause."""
    is_approved: bool = False
    is_launched: bool = False
    is_tolerated: bool = False
    """It failed, and the plan goes on without it."""
    token: str | None = None
    request: str | None = None
    due_at: float | None = None
    wait: Wait | None = None
    waiting_since: float | None = None
    """When a `wait` task began. A retry keeps it, so a sleep ends when it would have."""
    outage_since: float | None = None
    """When its model stopped answering."""
    callback_secret: str = ""
    arguments: dict[str, Any] | None = None
    """What the person who approved a tool task changed its arguments to."""
    preparation: int = 0
    item: Value | None = None
    spec_key: str | None = None
    """Set if its spec is large, and so is stored once for all the elements that share it."""
    occurrence: int = 0
    """How many elements before this one have the same item."""
    base: str | None = None
    """The change set that the task starts from."""
    changes: str | None = None
    """The change set that it passes on."""
    output: Value | None = None
    items: Value | None = None
    """The list that a `for_each` ran over."""
    draft: FailedDraft | None = None
    shown: dict[str, Extent] = field(default_factory=dict)
    failure: Failure | None = None
    finding: str | None = None
    call: str | None = None
    """A tool task's call, if references stood in its arguments."""
    feedback: list[str] = field(default_factory=list)
    checks: list[CheckResult] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    called: list[str] = field(default_factory=list)
    usage: Usage | None = None
    planned: Planned | None = None
    setup: dict[str, str] = field(default_factory=dict)
    """The model, prompt and tools that it ran with."""
    reused: Reused | None = None
    stale: str | None = None
    """Why a refresh could not reuse it."""
    corrected_by: str | None = None
    notes: dict[int, dict[str, Note]] = field(default_factory=dict)
    """By round and key: what enters the tenant's memory if that round succeeds."""
    ready_at: float | None = None
    started_at: float | None = None
    ended_at: float | None = None

    @property
    def is_done(self) -> bool:
        """Its dependants may start."""
        return self.state == "skipped" or (self.state in ("succeeded", "failed") and not self.is_trouble)

    @property
    def is_trouble(self) -> bool:
        """Its plan cannot go on as it is."""
        if self.state == "failed":
            return not self.is_tolerated
        # The finding of an element waits for its `for_each`, which reports them all at once.
        return self.state == "succeeded" and self.finding is not None and not self.is_element

    @property
    def is_element(self) -> bool:
        return self.item is not None and not self.is_helper

    @property
    def is_look(self) -> bool:
        return self.kind == "plan" and self.spec.id == "look"

    @property
    def is_at_rest(self) -> bool:
        """It waits for the world. Waiting for a model is part of the work, and counts towards the goal's time."""
        return self.wait is not None and self.wait.kind != "model"

    @property
    def is_helper(self) -> bool:
        """The coordinator added it; no plan states it."""
        return self.kind in ("survey", "plan", "review", "check")


@dataclass(slots=True)
class AttemptRecord:
    token: str
    task: str
    number: int
    round: int
    ticket: str
    worker: str
    started_at: float
    claimed_at: float
    is_suspect: bool = False
    is_alone: bool = False
    ready_at: float | None = None
    outcome: str | None = None
    failure: Failure | None = None
    ended_at: float | None = None
    reserved: dict[int, Usage] = field(default_factory=dict)
    recorded: list[int] = field(default_factory=list)


@dataclass(slots=True)
class EffectRecord:
    key: str
    task: str
    tool: str
    args: Value
    is_irreversible: bool
    state: EffectState
    token: str
    index: int
    revision: int
    created_at: float
    may_have_happened: bool = False
    """An earlier attempt was cut off in this idempotent call."""
    is_abandoned: bool = False
    """The round or the task that made it no longer counts."""
    outcome: Step | None = None
    callback_round: int | None = None
    """The round of its task in which it was deferred, or called back."""
    polled_since: float | None = None
    """When the call was made, if its result is still being looked for."""


@dataclass(slots=True)
class RequestRecord:
    id: str
    kind: RequestKind
    task: str | None
    subject: str
    """What exactly is asked. An approval counts only for the same subject."""
    message: str
    created_at: float
    detail: dict[str, Any] = field(default_factory=dict)
    args: Value | None = None
    state: RequestState = "open"
    expires_at: float | None = None
    decided_at: float | None = None
    decided_by: str | None = None
    by: str | None = None
    note: str | None = None
    decision: str | None = None
    """A digest of all that was sent with the verdict."""

    @property
    def is_copy(self) -> bool:
        """A refresh keeps it as evidence of an earlier goal's decision."""
        return self.subject.startswith("earlier ")


@dataclass(slots=True)
class SignalRecord:
    number: int
    name: str
    payload: Any = None
    idempotency_key: str | None = None
    task: str | None = None
    """The wait that took it."""


@dataclass(slots=True)
class EventRecord:
    id: int
    type: str
    at: float
    task: str | None = None
    data: dict[str, Any] = field(default_factory=dict)


class Backlog(NamedTuple):
    """What one goal has for one role."""

    goal_id: str
    role: str
    tenant: str
    priority: int
    ready: int
    suspect: int
    running: int
    served_at: float
    ready_since: float | None


@dataclass(slots=True)
class Rows:
    """Records of one goal, by key: those that a commit writes, or those that a replica has missed."""

    tasks: dict[str, TaskRecord] = field(default_factory=dict)
    attempts: dict[str, AttemptRecord] = field(default_factory=dict)
    effects: dict[str, EffectRecord] = field(default_factory=dict)
    requests: dict[str, RequestRecord] = field(default_factory=dict)
    signals: dict[int, SignalRecord] = field(default_factory=dict)
    events: list[EventRecord] = field(default_factory=list)
    steps: list[tuple[str, int, Step]] = field(default_factory=list)
    """With their task and round."""
    revisions: list[RevisionView] = field(default_factory=list)
    specs: dict[str, TaskSpec] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    backlog: list[Backlog] = field(default_factory=list)


@dataclass(slots=True)
class KeyRecord:
    id: str
    hash: str
    name: str
    tenant: str
    scopes: list[Scope]
    created_at: float
    created_by: str
    roles: list[str] | None = None
    expires_at: float | None = None
    revoked_at: float | None = None
    revoked_by: str | None = None

    def has_expired(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= now


@dataclass(slots=True)
class ScheduleRecord:
    tenant: str
    name: str
    timing: Timing
    submission: Value
    created_at: float
    """An interval counts from here."""
    created_by: str
    key_id: str | None = None
    """The key whose rights it acts with. None for the admin key of the settings."""
    is_paused: bool = False
    due_at: float | None = None
    """Its earliest tick that has not been dealt with. None while it is paused or has stopped."""
    runs: list[Run] = field(default_factory=list)


def goal_of(token_or_request: str) -> str:
    """Attempt tokens and request ids begin with their goal's id."""
    return token_or_request.partition(".")[0]
