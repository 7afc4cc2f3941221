"""The question whether an earlier goal's work can stand in for a task, and its answer."""

from dataclasses import dataclass, field
from typing import Any

from goalgraph_orchestrator.records import RequestRecord, TaskRecord
from goalgraph_shared.contracts.files import Read
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.plan import Plan, TaskSpec
from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.contracts.work import FileAccess, Input, Step

Place = tuple[str, ...]
"""Where a task stands in its goal. An element goes by its item, so it keeps its place when the list shifts."""


@dataclass(frozen=True)
class Given:
    """All that a task is given, except the content of files."""

    place: Place
    round: int
    spec: TaskSpec
    inputs: dict[str, Input]
    variables: dict[str, Value]
    item: Value | None
    files: FileAccess
    tools: dict[str, ToolInfo | None]
    setup: dict[str, str]
    ancestors_read: list[Read]
    ancestors_called: list[str]


@dataclass(frozen=True)
class Work:
    """What the earlier task did, with its layer already on top of the new task's base."""

    task: TaskRecord
    changes: str | None
    steps: list[Step]
    approvals: list[RequestRecord]
    plan: Plan | None = None
    variables: dict[str, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class Verdict:
    stale: str | None = None
    """Why the task has to run."""
    work: Work | None = None
    earlier_plan: dict[str, Any] | None = None
    """For a planner that has to run."""
