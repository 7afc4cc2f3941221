"""One case in one arrangement, and the log of such runs from which an evaluation resumes."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from goalgraph.cli.evaluation.cases import Case
from goalgraph.cli.evaluation.scoring import Blame, blame, f1, fault_of
from goalgraph.client import Client
from goalgraph.errors import GoalNotSucceeded
from goalgraph_shared.contracts.base import Contract
from goalgraph_shared.contracts.views import GoalView, TaskView
from goalgraph_shared.problems import InvalidInput

_SET_UP_CODES = ("no_model", "no_price", "model_key_refused", "model_unreachable")


class Run(Contract):
    key: str
    """The key covers the case, its files, the arrangement and the model."""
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
    blamed = None
    if fault is not None:
        blamed = blame(client, case, goal, tasks)
    work = [task for task in tasks if task.kind in ("agent", "tool") and task.state != "dropped"]
    return Run(
        key=key,
        case=str(case.id),
        arm=arm,
        goal_id=goal.id,
        result=goal.result,
        success=fault is None,
        f1=_best_f1(case, goal),
        fault=fault,
        blame=blamed,
        valid_plan=_were_plans_valid(tasks),
        tokens=goal.usage.tokens,
        cost_usd=goal.usage.cost_usd,
        seconds=goal.seconds,
        replans=goal.replans,
        tasks=len(work),
    )


def _best_f1(case: Case, goal: GoalView) -> float | None:
    if case.expected is None:
        return None
    answer = ""
    if goal.state == "succeeded":
        answer = goal.result
    return max(f1(answer, each) for each in (case.expected, *case.also_right))


def _were_plans_valid(tasks: list[TaskView]) -> bool | None:
    """Return None for a goal that had no planner."""
    planners = [task for task in tasks if task.kind == "plan"]
    if not planners:
        return None
    return not any(task.failure and task.failure.code == "invalid_plan" for task in planners)


class RunLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.runs: dict[str, Run] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        content = path.read_bytes()
        for line in content.split(b"\n"):
            # An interruption may have cut a line short.
            with suppress(ValidationError):
                run = Run.model_validate_json(line)
                self.runs[run.key] = run
        if content and not content.endswith(b"\n"):
            self._append("")

    def add(self, run: Run) -> None:
        self.runs[run.key] = run
        self._append(run.model_dump_json())

    def _append(self, line: str) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(line + "\n")
