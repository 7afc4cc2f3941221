"""How near an answer is to the expected one, whether a run succeeded and, if not, which part of it went wrong."""

import math
import re
import shutil
import string
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, Literal

from goalgraph.cli.evaluation.cases import Case, Effect
from goalgraph.client import Client
from goalgraph.errors import GoalNotSucceeded
from goalgraph_shared.contracts.provenance import CallView
from goalgraph_shared.contracts.views import GoalView, TaskView
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.plans.expressions import evaluate_condition
from goalgraph_shared.plans.references import escape
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import shorten

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_YES_OR_NO = (["yes"], ["no"])
_WORDS_FOR = {True: (["true"], ["yes"]), False: (["false"], ["no"])}
NUMBER = re.compile(r"(?:(?<![\w)-])-)?(?<![\w.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?")
Blame = Literal["plan", "execution", "merge"]
_PLAN_CODES = (
    "invalid_plan",
    "missing_ability",
    "invalid_arguments",
    "tool_unavailable",
    "context_too_long",
    "blocked",
)
_MAX_DETAIL_CHARS = 300


def as_number(written: str) -> int | float:
    digits = written.replace(",", "")
    if "." in digits:
        return float(digits)
    return int(digits)


def words(answer: Any) -> list[str]:
    """Return the words without case, punctuation and articles, as question-answering benchmarks compare them."""
    found = as_text(answer).lower().translate(_NO_PUNCTUATION).split()
    return [word for word in found if word not in ("a", "an", "the")] or found


def is_right(answer: Any, expected: Any) -> bool:
    if isinstance(expected, dict | list):
        return bool(answer == expected)
    if isinstance(expected, bool):
        return words(answer) in _WORDS_FOR[expected]
    if _is_text(expected):
        return _is_same_text(answer, expected)
    if isinstance(expected, str):
        expected = as_number(expected)
    return _is_same_number(answer, expected)


def _is_text(expected: Any) -> bool:
    return isinstance(expected, str) and not NUMBER.fullmatch(expected)


def _is_same_text(answer: Any, expected: str) -> bool:
    if not words(expected):
        # The expected text is all punctuation, so there are no words to compare.
        return bool(answer == expected)
    return words(answer) == words(expected)


def _is_same_number(answer: Any, expected: float) -> bool:
    """The answer must hold one number. It may carry a unit, and more decimals than an expected one with two or more."""
    found = _numbers_in(answer)
    decimals = f"{expected:.12f}".partition(".")[2].rstrip("0")
    slack = 0.0
    if len(decimals) > 1:
        slack = 0.5 * 10 ** -len(decimals)
    return len(found) == 1 and math.isclose(found[0], expected, abs_tol=slack)


def _numbers_in(answer: Any) -> list[int | float]:
    if type(answer) in (int, float):
        return [answer]
    return [as_number(each) for each in NUMBER.findall(as_text(answer))]


def f1(answer: Any, expected: Any) -> float:
    """Score the overlap of words. A number, a yes or a no is right or wrong."""
    if is_right(answer, expected):
        return 1.0
    given = words(answer)
    wanted = words(expected)
    if not _is_text(expected) or given in _YES_OR_NO or wanted in _YES_OR_NO:
        return 0.0
    shared = (Counter(given) & Counter(wanted)).total()
    if not shared:
        return 0.0
    return 2 * shared / (len(given) + len(wanted))


def mentions(data: Any, expected: Any) -> bool:
    wanted = " ".join(words(expected))
    return bool(wanted) and re.search(rf"\b{re.escape(wanted)}\b", " ".join(words(data))) is not None


def fault_of(client: Client, case: Case, goal: GoalView) -> str | None:
    """Say why the run does not count as a success. Checks run only now, so the goal learns nothing from them."""
    if case.effects is not None and (fault := _effect_fault(case.effects, _irreversible_calls(client, goal), goal)):
        return fault
    if goal.state != "succeeded":
        if goal.reason is None:
            return goal.state
        return f"{goal.reason.code}: {goal.reason.message}"
    if case.expected is not None and not any(is_right(goal.result, each) for each in (case.expected, *case.also_right)):
        return f"gave {_brief(goal.result)}, expected {_brief(case.expected)}"
    for check in case.checks:
        try:
            if check.expr is not None and not evaluate_condition(check.expr, {"output": goal.result}):
                return f"{check} is false for {_brief(goal.result)}"
        except InvalidInput as error:
            return str(error)
    if any(check.expr is None for check in case.checks):
        return _file_fault(client, case, goal)
    return None


def blame(client: Client, case: Case, goal: GoalView, tasks: list[TaskView]) -> Blame:
    """Find the part of a bad run that went wrong, by where the expected answer was lost.

    The merge lost it if a task had it, the execution if an agent had only seen it, and otherwise the plan.
    """
    work = [task for task in tasks if task.kind in ("agent", "tool")]
    has_plan = len(work) > 1 or any(task.kind == "plan" for task in tasks)
    if goal.state != "succeeded":
        has_plans_code = goal.reason is not None and goal.reason.code in _PLAN_CODES
        if has_plan and (has_plans_code or not work):
            return "plan"
        return "execution"
    if not has_plan or case.expected is None or words(case.expected) in _YES_OR_NO:
        return "execution"
    needed = {name for task in work for name in task.needs}
    if any(mentions(task.output, case.expected) for task in work if task.id in needed):
        return "merge"
    if any(task.kind == "tool" and task.id not in needed for task in work):
        # A tool gave the final answer, so what the agents saw says nothing about them.
        return "plan"
    if any(_has_seen(client, goal, task, case.expected) for task in work if task.kind == "agent"):
        return "execution"
    return "plan"


def _has_seen(client: Client, goal: GoalView, task: TaskView, expected: Any) -> bool:
    steps = client.task(goal.id, task.id).steps
    return any(mentions(step.result, expected) for step in steps if step.kind == "tool")


def _irreversible_calls(client: Client, goal: GoalView) -> list[Effect]:
    """A replay makes none, so it is judged by those that it would have made."""
    if goal.is_replay:
        return would_be_effects(client.calls(goal.id))
    return [Effect(tool=each.tool, args=each.args) for each in goal.effects if each.irreversible]


def would_be_effects(calls: list[CallView]) -> list[Effect]:
    """A call that its tool answered with an error changed nothing."""
    counted = [call for call in calls if call.error is None or call.in_replay == "not_made"]
    return [Effect(tool=call.tool, args=call.args) for call in counted if call.effect == "irreversible"]


def _effect_fault(expected: list[Effect], calls: list[Effect], goal: GoalView) -> str | None:
    due = list(expected)
    for made in calls:
        fitting = [each for each in due if each.tool == made.tool and each.args.items() <= made.args.items()]
        if not fitting:
            return f"made a wrong irreversible call: {made.tool}({_brief(made.args)})"
        due.remove(fitting[0])
    if due and goal.state == "succeeded":
        return f"never called {due[0].tool}({_brief(due[0].args)})"
    return None


def _file_fault(client: Client, case: Case, goal: GoalView) -> str | None:
    with tempfile.TemporaryDirectory(prefix="goalgraph-eval-") as name:
        folder = Path(name)
        if isinstance(case.files, Path):
            shutil.copytree(case.files, folder, dirs_exist_ok=True, ignore_dangling_symlinks=True)
        else:
            _write(folder, case.files)
        client.save_files(goal.id, folder)
        for file in goal.files:
            if file.change == "deleted":
                (folder / file.path).unlink(missing_ok=True)
        for check in case.checks:
            if check.file is not None and not _has_content(folder / check.file):
                return f"{check.file} is missing or empty"
        _write(folder, case.check_files)
        return _command_fault(client, [check.command for check in case.checks if check.command], folder)


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _command_fault(client: Client, commands: list[str], folder: Path) -> str | None:
    """What a model wrote runs only in the service's sandbox."""
    for command in commands:
        task = {"id": "judge", "role": "coder", "tool": "run_command", "args": {"command": escape(command)}}
        goal = client.submit(plan={"tasks": [task], "result": "${judge}"}, files=folder, unattended=True)
        try:
            ran = goal.wait().result
        except GoalNotSucceeded as error:
            if error.goal.reason is not None and error.goal.reason.code == "tool_unavailable":
                raise InvalidInput(f"cannot run the check {command!r}: {error.goal.reason.message}") from None
            return f"{command} did not finish: {error}"
        if ran["exit_code"] != 0:
            output = ran["stderr"] or ran["stdout"]
            return f"{command} exited with {ran['exit_code']}: {output[-_MAX_DETAIL_CHARS:]}"
    return None


def _write(folder: Path, texts: dict[str, str]) -> None:
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def _brief(data: object) -> str:
    return repr(shorten(as_text(data), _MAX_DETAIL_CHARS))
