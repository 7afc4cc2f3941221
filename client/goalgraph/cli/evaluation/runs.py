"""One case in one arrangement, and the log of such runs from which an evaluation resumes."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from goalgraph.cli.evaluation.cases import Case
from goalgraph.cli.evaluation.verdicts import Blame, blame, f1, fault_of
from goalgraph.client import Client
from goalgraph.errors import GoalNotSucceeded
from goalgraph_shared.contracts.base import Contract
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.problems import InvalidInput

_SET_UP_CODES = ("no_model", "no_price", "model_key_refused", "model_unreachable")


class Run(Contract):
    key: str
    """Covers the case, its files, the arrangement and the model."""
    case: str
    arm: str
    goal_id: str
    result: Any = None
    success: bool
    f1: float | None = None
    fault: str | None = None
    blame: Blame | None = None
    valid_plan: bool | None = None
    tokens: int
    cost_usd: float
    seconds: float
    replans: int
    tasks: int


def judge(client: Client, goal_id: str, case: Case, arm: str, key: str) -> Run:
    """Wait for the goal, and judge it. A fault of the set-up says nothing about the case, so it is raised."""
    goal: GoalView
    try:
        goal = client.wait(goal_id)
    except GoalNotSucceeded as error:
        goal = error.goal
    if goal.reason is not None and goal.reason.code in _SET_UP_CODES:
        raise InvalidInput(goal.reason.message)
    tasks = client.tasks(goal.id)
    fault = fault_of(client, case, goal)
    answer = goal.result if goal.state == "succeeded" else ""
    planners = [task for task in tasks if task.kind == "plan"]
    return Run(
        key=key,
        case=str(case.id),
        arm=arm,
        goal_id=goal.id,
        result=goal.result,
        success=fault is None,
        f1=None if case.expected is None else max(f1(answer, each) for each in (case.expected, *case.also_right)),
        fault=fault,
        blame=None if fault is None else blame(client, case, goal, tasks),
        valid_plan=not any(task.failure and task.failure.code == "invalid_plan" for task in planners)
        if planners
        else None,
        tokens=goal.usage.tokens,
        cost_usd=goal.usage.cost_usd,
        seconds=goal.seconds,
        replans=goal.replans,
        tasks=sum(task.kind in ("agent", "tool") and task.state != "dropped" for task in tasks),
    )


class RunLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.runs: dict[str, Run] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        for line in path.read_bytes().split(b"\n"):
            with suppress(ValidationError):  # A line that an interruption cut short.
                run = Run.model_validate_json(line)
                self.runs[run.key] = run
        if not path.read_bytes().endswith(b"\n") and path.stat().st_size:
            self._append("")

    def add(self, run: Run) -> None:
        self.runs[run.key] = run
        self._append(run.model_dump_json())

    def _append(self, line: str) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(line + "\n")
