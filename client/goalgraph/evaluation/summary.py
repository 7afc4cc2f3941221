"""Figures for each arm, with 95% confidence intervals."""

import math
import random
from collections.abc import Sequence
from statistics import fmean
from typing import Any, get_args

from typing_extensions import TypedDict

from goalgraph.evaluation.judging import Blame
from goalgraph.evaluation.runs import Run

MEASURES = ("success", "f1", "tokens", "cost_usd", "seconds", "replans", "tasks", "valid_plan")

_SHARES = ("success", "valid_plan")
_Z = 1.959964
_RESAMPLES = 1_000


class Estimate(TypedDict):
    mean: float
    low: float | None
    high: float | None


def share(outcomes: Sequence[float]) -> Estimate:
    """Wilson's interval, which stays honest when all or none succeed."""
    count, rate = len(outcomes), fmean(outcomes)
    centre = (rate + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    half = _Z * math.sqrt(rate * (1 - rate) / count + _Z**2 / (4 * count**2)) / (1 + _Z**2 / count)
    return Estimate(mean=rate, low=max(0.0, centre - half), high=min(1.0, centre + half))


def mean(values: Sequence[float]) -> Estimate:
    """A seeded bootstrap, since tokens and times are far from normal. One value gives no interval."""
    if len(values) < 2:
        return Estimate(mean=values[0], low=None, high=None)
    draw = random.Random(0)
    means = sorted(fmean(draw.choices(values, k=len(values))) for _ in range(_RESAMPLES))
    return Estimate(mean=fmean(values), low=means[_RESAMPLES // 40], high=means[-_RESAMPLES // 40])


def summarise(runs: list[Run]) -> list[dict[str, Any]]:
    """Each later arm is also compared with the first, case by case, which cancels out how hard each case is."""
    arms: dict[str, dict[str, Run]] = {}
    for run in runs:
        arms.setdefault(run.arm, {})[run.case] = run
    first = next(iter(arms.values()), {})
    summaries = []
    for name, by_case in arms.items():
        summary: dict[str, Any] = {"arm": name, "cases": len(by_case)}
        differences = {}
        for measure in MEASURES:
            values, base = _values(by_case, measure), _values(first, measure)
            summary[measure] = (share if measure in _SHARES else mean)(list(values.values())) if values else None
            if by_case is not first and (paired := [values[case] - base[case] for case in values if case in base]):
                differences[measure] = mean(paired)
        summary["failures"] = {part: sum(run.blame == part for run in by_case.values()) for part in get_args(Blame)}
        summaries.append({**summary, "minus_first": differences})
    return summaries


def _values(by_case: dict[str, Run], measure: str) -> dict[str, float]:
    return {case: float(value) for case, run in by_case.items() if (value := getattr(run, measure)) is not None}
