"""An evaluation's figures with 95% confidence intervals, in Markdown that reads well on a terminal too."""

import math
import random
import re
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any, get_args

from typing_extensions import TypedDict

from goalgraph.cli.evaluation.runs import Run
from goalgraph.cli.evaluation.scoring import Blame
from goalgraph_shared.text import printable, shorten

MEASURES = ("success", "f1", "tokens", "cost_usd", "seconds", "replans", "tasks", "valid_plan")
_SHARES = ("success", "valid_plan")
_Z = 1.959964
_RESAMPLES = 1_000
_ROWS = {
    "success": ("Success", ".0%"),
    "f1": ("F1", ".2f"),
    "tokens": ("Tokens", ",.0f"),
    "cost_usd": ("Cost, USD", ".4f"),
    "seconds": ("Seconds", ".1f"),
    "replans": ("Replans", ".2f"),
    "tasks": ("Tasks", ".1f"),
    "valid_plan": ("Valid plans", ".0%"),
}
_MAX_CELL_CHARS = 200

_ByCase = dict[str, list[Run]]


class Estimate(TypedDict):
    mean: float
    low: float | None
    high: float | None


def share(outcomes: Sequence[float]) -> Estimate:
    """Estimate a rate with Wilson's interval, which stays honest when all or none succeed."""
    count = len(outcomes)
    rate = fmean(outcomes)
    centre = (rate + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    half = _Z * math.sqrt(rate * (1 - rate) / count + _Z**2 / (4 * count**2)) / (1 + _Z**2 / count)
    return Estimate(mean=rate, low=max(0.0, centre - half), high=min(1.0, centre + half))


def mean(values: Sequence[float]) -> Estimate:
    """Estimate a mean with a seeded bootstrap, since tokens and times are far from normal."""
    if len(values) < 2:
        return Estimate(mean=values[0], low=None, high=None)
    draw = random.Random(0)
    means = sorted(fmean(draw.choices(values, k=len(values))) for _ in range(_RESAMPLES))
    tail = _RESAMPLES // 40  # Each tail holds 2.5% of the resamples.
    return Estimate(mean=fmean(values), low=means[tail], high=means[-tail])


def summarise(runs: list[Run]) -> list[dict[str, Any]]:
    """Each later arm is also compared with the first, case by case, which cancels out how hard each case is."""
    arms: dict[str, _ByCase] = {}
    for run in runs:
        arms.setdefault(run.arm, {}).setdefault(run.case, []).append(run)
    first = next(iter(arms.values()), {})
    summaries = []
    for name, by_case in arms.items():
        summary: dict[str, Any] = {"arm": name, "cases": len(by_case)}
        for measure in MEASURES:
            summary[measure] = _estimate(by_case, measure)
        blamed = Counter(run.blame for repeats in by_case.values() for run in repeats)
        summary["failures"] = {part: blamed[part] for part in get_args(Blame)}
        summary["repeats"] = max(map(len, by_case.values()))
        summary["unsteady"] = _unsteady(by_case)
        summary["minus_first"] = {}
        if by_case is not first:
            summary["minus_first"] = _differences(by_case, first)
        summaries.append(summary)
    return summaries


def _unsteady(by_case: _ByCase) -> dict[str, int]:
    """Give how often each case succeeded, for those that did not come out the same each time."""
    successes = {case: len([run for run in repeats if run.success]) for case, repeats in by_case.items()}
    return {case: count for case, count in successes.items() if 0 < count < len(by_case[case])}


def _estimate(by_case: _ByCase, measure: str) -> Estimate | None:
    values = list(_values(by_case, measure).values())
    if not values:
        return None
    if measure in _SHARES:
        return share(values)
    return mean(values)


def _differences(by_case: _ByCase, first: _ByCase) -> dict[str, Estimate]:
    differences = {}
    for measure in MEASURES:
        values = _values(by_case, measure)
        base = _values(first, measure)
        paired = [values[case] - base[case] for case in values if case in base]
        if paired:
            differences[measure] = mean(paired)
    return differences


def _values(by_case: _ByCase, measure: str) -> dict[str, float]:
    """A case's repeats count as one value, so that repeating it does not narrow an interval over cases."""
    values = {}
    for case, repeats in by_case.items():
        measured = [getattr(run, measure) for run in repeats if getattr(run, measure) is not None]
        if measured:
            values[case] = fmean(measured)
    return values


def figures(arms: list[dict[str, Any]]) -> str:
    rows = [["", *(arm["arm"] for arm in arms)], ["Cases", *(str(arm["cases"]) for arm in arms)]]
    rows += [[title, *(_shown(arm[name], form) for arm in arms)] for name, (title, form) in _ROWS.items()]
    rows += [[f"Bad {part}", *(str(arm["failures"][part]) for arm in arms)] for part in arms[0]["failures"]]
    sections = ["Means a case, with 95% confidence intervals.", _table(rows)]
    if arms[0]["repeats"] > 1:
        sections += _steadiness(arms)
    if later := arms[1:]:
        rows = [[f"Minus {arms[0]['arm']}", *(arm["arm"] for arm in later)]]
        for name in ("success", "f1", "tokens", "seconds"):
            title, form = _ROWS[name]
            rows.append([title, *(_shown(arm["minus_first"].get(name), f"+{form}") for arm in later)])
        sections += ["Differences on the same cases. One whose interval includes zero may be chance.", _table(rows)]
    return "\n\n".join(sections)


def _steadiness(arms: list[dict[str, Any]]) -> list[str]:
    times = arms[0]["repeats"]
    rows = [[case, arm["arm"], f"{count} of {times}"] for arm in arms for case, count in arm["unsteady"].items()]
    if not rows:
        return [f"Each case ran {times} times, and succeeded either always or never."]
    return [f"Each case ran {times} times. These were unsteady.", _table([["Case", "Arm", "Succeeded"], *rows])]


def full_report(arms: list[dict[str, Any]], runs: list[Run]) -> str:
    failed = [[run.case, run.arm, f"bad {run.blame}", run.fault] for run in runs if run.fault is not None]
    sections = ["# Evaluation", figures(arms)]
    if failed:
        sections += ["## Failures", _table([["Case", "Arm", "Kind", "What happened"], *failed])]
    return "\n\n".join(sections) + "\n"


def _shown(estimate: Estimate | None, form: str) -> str:
    if estimate is None:
        return "-"
    shown = f"{estimate['mean']:{form}}"
    if estimate["low"] is not None:
        shown += f" ({estimate['low']:{form}} to {estimate['high']:{form}})"
    return shown


def _table(rows: list[list[str]]) -> str:
    cells = [[_as_cell(text) for text in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def _as_cell(text: str) -> str:
    """A model's answer must not become markup."""
    line = shorten(printable(" ".join(text.split())), _MAX_CELL_CHARS)
    return re.sub(r"[\\|<>\[\]`*]", r"\\\g<0>", line)
