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
from goalgraph_shared.contracts.views import GoalView, TaskView
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.plans.expressions import holds
from goalgraph_shared.plans.references import escape
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import shorten

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_VERDICTS = (["yes"], ["no"])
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
    number = float(digits := written.replace(",", ""))
    return number if "." in digits else int(digits)


def words(answer: Any) -> list[str]:
    """Without case, punctuation and articles, as question-answering benchmarks compare them."""
    found = as_text(answer).lower().translate(_NO_PUNCTUATION).split()
    return [word for word in found if word not in ("a", "an", "the")] or found


def is_right(answer: Any, expected: Any) -> bool:
    if isinstance(expected, dict | list):
        return bool(answer == expected)
    if isinstance(expected, bool):
        return words(answer) in ([as_text(expected)], ["yes" if expected else "no"])
    if isinstance(expected, str) and not NUMBER.fullmatch(expected):
        return words(answer) == words(expected) and bool(words(answer) or answer == expected)
    # The answer may carry a unit, and more decimals than the expected number has.
    wanted = as_number(expected) if isinstance(expected, str) else expected
    found = [answer] if type(answer) in (int, float) else list(map(as_number, NUMBER.findall(as_text(answer))))
    decimals = len(re.sub(r"^[^.]*\.?|0+$", "", f"{wanted:.12f}"))
    slack = 0.5 * 10**-decimals if decimals > 1 else 0
    return len(found) == 1 and math.isclose(found[0], wanted, abs_tol=slack)


def f1(answer: Any, expected: Any) -> float:
    """The overlap of words. A number, a yes or a no is right or wrong."""
    if is_right(answer, expected):
        return 1.0
    given, wanted = words(answer), words(expected)
    if not isinstance(expected, str) or NUMBER.fullmatch(expected) or given in _VERDICTS or wanted in _VERDICTS:
        return 0.0
    shared = (Counter(given) & Counter(wanted)).total()
    return 2 * shared / (len(given) + len(wanted)) if shared else 0.0


def mentions(data: Any, expected: Any) -> bool:
    wanted = " ".join(words(expected))
    return bool(wanted) and re.search(rf"\b{re.escape(wanted)}\b", " ".join(words(data))) is not None


def fault_of(client: Client, case: Case, goal: GoalView) -> str | None:
    """Why the run does not count as a success. Checks run only now, so the goal learns nothing from them."""
    if case.effects is not None and (fault := _effect_fault(case.effects, goal)):
        return fault
    if goal.state != "succeeded":
        return f"{goal.reason.code}: {goal.reason.message}" if goal.reason else goal.state
    if case.expected is not None and not any(is_right(goal.result, each) for each in (case.expected, *case.also_right)):
        return f"gave {_brief(goal.result)}, expected {_brief(case.expected)}"
    for check in case.checks:
        try:
            if check.expr is not None and not holds(check.expr, {"output": goal.result}):
                return f"{check} is false for {_brief(goal.result)}"
        except InvalidInput as error:
            return str(error)
    return _file_fault(client, case, goal) if any(check.expr is None for check in case.checks) else None


def blame(client: Client, case: Case, goal: GoalView, tasks: list[TaskView]) -> Blame:
    """By where the expected answer was lost: after a task had it, after an agent had seen it, or never reached."""
    work = [task for task in tasks if task.kind in ("agent", "tool")]
    has_plan = len(work) > 1 or any(task.kind == "plan" for task in tasks)
    if goal.state != "succeeded":
        is_plans = not work or (goal.reason is not None and goal.reason.code in _PLAN_CODES)
        return "plan" if has_plan and is_plans else "execution"
    if not has_plan or case.expected is None or words(case.expected) in (["yes"], ["no"]):
        return "execution"
    needed = {name for task in work for name in task.needs}
    if any(mentions(task.output, case.expected) for task in work if task.id in needed):
        return "merge"
    steps = (step for task in work if task.kind == "agent" for step in client.task(goal.id, task.id).steps)
    has_seen = any(mentions(step.result, case.expected) for step in steps if step.kind == "tool")
    # An option that the goal itself names is always seen, which says nothing about the agents.
    is_tools_verdict = any(task.kind == "tool" and task.id not in needed for task in work)
    return "execution" if has_seen and not is_tools_verdict else "plan"


def _effect_fault(expected: list[Effect], goal: GoalView) -> str | None:
    due = list(expected)
    for made in (each for each in goal.effects if each.irreversible):
        fitting = [each for each in due if each.tool == made.tool and each.args.items() <= made.args.items()]
        if not fitting:
            return f"made a wrong irreversible call: {made.tool}({_brief(made.args)})"
        due.remove(fitting[0])
    return f"never called {due[0].tool}({_brief(due[0].args)})" if due and goal.state == "succeeded" else None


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
            if check.file is not None and not ((path := folder / check.file).is_file() and path.stat().st_size):
                return f"{check.file} is missing or empty"
        _write(folder, case.check_files)
        return _command_fault(client, [check.command for check in case.checks if check.command], folder)


def _command_fault(client: Client, commands: list[str], folder: Path) -> str | None:
    """What a model wrote runs only in the service's sandbox."""
    for command in commands:
        task = {"id": "judge", "role": "coder", "tool": "run_command", "args": {"command": escape(command)}}
        try:
            ran = (
                client.submit(plan={"tasks": [task], "result": "${judge}"}, files=folder, unattended=True).wait().result
            )
        except GoalNotSucceeded as error:
            if error.goal.reason is not None and error.goal.reason.code == "tool_unavailable":
                raise InvalidInput(f"cannot run the check {command!r}: {error.goal.reason.message}") from None
            return f"{command} did not finish: {error}"
        if ran["exit_code"] != 0:
            return f"{command} exited with {ran['exit_code']}: {(ran['stderr'] or ran['stdout'])[-_MAX_DETAIL_CHARS:]}"
    return None


def _write(folder: Path, texts: dict[str, str]) -> None:
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def _brief(data: object) -> str:
    return repr(shorten(as_text(data), _MAX_DETAIL_CHARS))
