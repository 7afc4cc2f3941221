"""An evaluation's figures in Markdown, laid out so that they read well on a terminal too."""

import re
from typing import Any

from goalgraph.evaluation.runs import Run
from goalgraph.evaluation.summary import Estimate
from goalgraph_shared.text import printable, shorten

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


def figures(arms: list[dict[str, Any]]) -> str:
    rows = [["", *(arm["arm"] for arm in arms)], ["Cases", *(str(arm["cases"]) for arm in arms)]]
    rows += [[title, *(_shown(arm[name], form) for arm in arms)] for name, (title, form) in _ROWS.items()]
    rows += [[f"Bad {part}", *(str(arm["failures"][part]) for arm in arms)] for part in arms[0]["failures"]]
    sections = ["Means a case, with 95% confidence intervals.", _table(rows)]
    if later := arms[1:]:
        rows = [[f"Minus {arms[0]['arm']}", *(arm["arm"] for arm in later)]]
        for name in ("success", "f1", "tokens", "seconds"):
            title, form = _ROWS[name]
            rows.append([title, *(_shown(arm["minus_first"].get(name), f"+{form}") for arm in later)])
        sections += ["Differences on the same cases. One whose interval includes zero may be chance.", _table(rows)]
    return "\n\n".join(sections)


def full_report(arms: list[dict[str, Any]], runs: list[Run]) -> str:
    failed = [[run.case, run.arm, f"bad {run.blame}", run.fault] for run in runs if run.fault is not None]
    failures = ["## Failures", _table([["Case", "Arm", "Kind", "What happened"], *failed])] if failed else []
    return "\n\n".join(["# Evaluation", figures(arms), *failures]) + "\n"


def _shown(estimate: Estimate | None, form: str) -> str:
    if estimate is None:
        return "-"
    interval = "" if estimate["low"] is None else f" ({estimate['low']:{form}} to {estimate['high']:{form}})"
    return f"{estimate['mean']:{form}}{interval}"


def _table(rows: list[list[str]]) -> str:
    cells = [[_as_cell(text) for text in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def _as_cell(text: str) -> str:
    """A model's answer must not become markup."""
    return re.sub(r"[\\|<>\[\]`*]", r"\\\g<0>", shorten(printable(" ".join(text.split())), _MAX_CELL_CHARS))
