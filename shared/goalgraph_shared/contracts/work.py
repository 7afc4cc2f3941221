"""What a worker is given, and what it reports."""

from typing import Any, Literal

from pydantic import Field

from goalgraph_shared.contracts.base import Contract
from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.files import Layer, Read
from goalgraph_shared.contracts.outcome import CheckResult, Failure, Source, Value
from goalgraph_shared.contracts.plan import JsonSchema, Plan, TaskSpec
from goalgraph_shared.contracts.roles import Catalogue, Role
from goalgraph_shared.contracts.views import TaskKind, TaskState
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.text import shorten

SURVEY = "@survey"
"""The name of the survey among a planner's inputs."""

_MAX_CALL_CHARS = 500


def describe_call(tool: str, args: Any) -> str:
    return f"{tool}({shorten(as_text(args), _MAX_CALL_CHARS)})"


class Input(Contract):
    """Another task's output, beside its purpose."""

    value: Value
    purpose: str = ""
    absent: str | None = None
    """Why there is no output: the task was skipped, or failed and the plan goes on."""
    sources: list[Source] = Field(default_factory=list)
    caveats: list[str] = Field(default_factory=list)


class FileAccess(Contract):
    tree: str | None = None
    changes: str | None = None
    reads: list[list[str]] = Field(default_factory=list)
    writes: list[list[str]] = Field(default_factory=list)


class Step(Contract):
    """One journal entry."""

    index: int
    kind: Literal["model", "tool"]
    name: str
    args: Value | None = None
    result: Value | None = None
    told: Value | None = None
    """Of a model call: a `Told`."""
    error: str | None = None
    crashed: bool = False
    """The tool raised something that was not meant for the model."""
    refused: bool = False
    amended: bool = False
    """A person changed the arguments, and `args` are theirs."""
    lost: str | None = None
    """Why the result of a call that took effect could not be kept."""
    usage: Usage | None = None
    """None if the provider gave none; the whole reservation is charged then."""
    seconds: float = 0.0
    definition: str | None = None
    effect: str | None = None
    reads: list[Read] = Field(default_factory=list)
    writes: Layer = Field(default_factory=dict)
    pictures: dict[str, str] = Field(default_factory=dict)
    """The blobs that go to the model with the result, by the names that it gives them."""


class Progress(Contract):
    """Where one task of the current plan stands, for the replanner."""

    id: str
    state: TaskState
    output: Value | None = None
    failure: Failure | None = None
    finding: str | None = None


class Planning(Contract):
    """What the planner may use and, for a replan, what has happened."""

    catalogue: Catalogue
    max_tasks: int
    budget_left: dict[str, float] = Field(default_factory=dict)
    output_schema: JsonSchema | None = None
    goal_checks: list[str] = Field(default_factory=list)
    nested: bool = False
    may_ask: bool = True
    revision: int = 0
    plan: Plan | None = None
    progress: list[Progress] = Field(default_factory=list)
    effects: list[str] = Field(default_factory=list)


class Assignment(Contract):
    token: str
    goal_id: str
    task_id: str
    attempt: int
    round: int
    kind: TaskKind
    spec: TaskSpec
    role: Role
    tools: list[str]
    goal: str | None = None
    inputs: dict[str, Input] = Field(default_factory=dict)
    variables: dict[str, Value] = Field(default_factory=dict)
    """The plan's inputs, as `${inputs.NAME}`."""
    data_variables: list[str] = Field(default_factory=list)
    """Those among them that are other tasks' outputs."""
    by_model: bool = False
    """A model wrote the objective."""
    unattended: bool = False
    item: Value | None = None
    context: dict[str, Any] = Field(default_factory=dict)
    files: FileAccess
    ancestors_called: list[str] = Field(default_factory=list)
    """For the final check of a plan."""
    feedback: list[str] = Field(default_factory=list)
    """Instructions. What they quote is already marked as data."""
    effects: list[str] = Field(default_factory=list)
    """The calls that earlier rounds made, and the tasks that this one replaces."""
    journal: list[Step] = Field(default_factory=list)
    planning: Planning | None = None
    must_run_alone: bool = False
    """It has lost workers before. Alone, it takes no other task with it, and is blamed for no other's crash."""
    prepaid: bool = False
    """The one call of this tool task is reserved, so a harmless tool needs no permit."""
    public_url: str | None = None
    callback_secret: str = ""
    """Signs the callback addresses of this task's calls."""


class Proposal(Contract):
    plan: Plan
    reason: str = ""
    revision: int = 0
    """The revision that this one changes."""


class Deferral(Contract):
    """A call that goes on elsewhere."""

    key: str
    step: Step
    timeout_seconds: float


class Report(Contract):
    outcome: Literal["succeeded", "failed", "handed_back", "asked", "deferred"]
    output: Value | None = None
    failure: Failure | None = None
    finding: str | None = None
    """The task succeeded, but found something that undoes the plan."""
    question: str | None = None
    call: str | None = None
    """A tool task's call, if references stood in its arguments."""
    proposal: Proposal | None = None
    deferral: Deferral | None = None
    sources: list[Source] = Field(default_factory=list)
    caveats: list[str] = Field(default_factory=list)
    checks: list[CheckResult] = Field(default_factory=list)
    reads: list[Read] = Field(default_factory=list)
    layer: Layer = Field(default_factory=dict)
    steps: list[Step] = Field(default_factory=list)
    """Steps that were not recorded on their own."""
    unspent: list[int] = Field(default_factory=list)
    """Steps that had a permit and certainly cost nothing and changed nothing."""
    delay_seconds: float = 0.0
