"""Text that is known only by its place on a page, as lines, and as rows whose cells keep their columns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

from goalgraph_workers.files.readers.document import table_row

_PROSE_CHARS = 28
_ITEM_LABEL = re.compile(r"[^\w\s]|\(?\w{1,3}[.)]|\d\d?(\.\d\d?)+\.?")


@dataclass(eq=False)
class Run:
    """Words that stand together on a line."""

    text: str
    left: float
    right: float
    base: float
    """The height on the page."""
    size: float

    def is_level_with(self, other: "Run") -> bool:
        return abs(self.base - other.base) < max(self.size, other.size) * 0.55

    def overlap(self, other: "Run") -> float:
        return min(self.right, other.right) - max(self.left, other.left)


def lay_out(runs: Iterable[Run], late: Iterable[Run] = ()) -> str:
    """In the order of drawing, which is that of reading. Runs that come `late` join whatever line they stand on."""
    lines: list[list[Run]] = []
    for column in _columns(runs):
        # Two columns of prose are read one after the other, but a table that is drawn by columns is read by rows.
        is_prose = median(len(run.text) for run in column) >= _PROSE_CHARS
        for run in column:
            earlier = [] if is_prose else lines if len(column) > 1 else [each for each in lines if _awaits_value(each)]
            _add(run, lines, earlier + lines[-1:])
    for run in late:
        _add(run, lines, lines)
    for line in lines:
        line.sort(key=lambda run: run.left)
        if _is_no_row(line):
            line[:] = [replace(line[-1], text=" ".join(run.text for run in line))]
    return "\n".join(text for block in _blocks(lines) for text in _rows(block))


def _is_no_row(line: list[Run]) -> bool:
    """An item after its label, or words that are spread evenly to fill their line."""
    if len(line) == 2:
        return _ITEM_LABEL.fullmatch(line[0].text) is not None and line[1].text[0].isalpha()
    gaps = [after.left - before.right for before, after in pairwise(line)]
    return sum(run.text.islower() for run in line) > 2 and max(gaps) - min(gaps) < 1


def _blocks(lines: list[list[Run]]) -> list[list[list[Run]]]:
    """A table ends at a wide gap, or at lines of one run that are more than a cell's further lines."""
    blocks: list[list[list[Run]]] = []
    for line in lines:
        is_near = blocks and 0 < blocks[-1][-1][0].base - line[0].base < line[0].size * 4
        if not is_near or all(len(each) == 1 for each in blocks[-1][-3:]):
            blocks.append([])
        blocks[-1].append(line)
    return blocks


def _columns(runs: Iterable[Run]) -> list[list[Run]]:
    """Runs that are drawn one under the other."""
    columns: list[list[Run]] = []
    for run in runs:
        above = columns[-1][-1] if columns else run
        if run.base > above.base or run.is_level_with(above) or run.overlap(above) <= 0:
            columns.append([])
        columns[-1].append(run)
    return columns


def _awaits_value(line: list[Run]) -> bool:
    return all(len(run.text) < _PROSE_CHARS or run.text[-1] in ":_" for run in line)


def _add(run: Run, lines: list[list[Run]], candidates: list[list[Run]]) -> None:
    for line in reversed(candidates):
        if run.is_level_with(line[0]) and all(run.overlap(each) < run.size or "__" in each.text for each in line):
            line.append(run)
            return
    lines.append([run])


def _rows(rows: list[list[Run]]) -> list[str]:
    """The fullest rows set the columns. Each other cell stands in the first that it overlaps, or in a new one."""
    columns: list[Run] = []
    places: dict[Run, Run] = {}
    for row in sorted((row for row in rows if len(row) > 1), key=len, reverse=True):
        free = list(columns)
        for at, run in enumerate(row):
            fitting = [each for each in free if run.overlap(each) > 0]
            # A word may be set to the left above figures that are set to the right.
            if not fitting and len(row) == len(columns) and _is_figure(run) != _is_figure(columns[at]):
                fitting = [each for each in free if each is columns[at]]
            places[run] = fitting[0] if fitting else run
            free = [each for each in free if each.left > places[run].left]
        columns = sorted(dict.fromkeys([*columns, *(places[run] for run in row)]), key=lambda run: run.left)
    cells = [{places.get(run): run.text for run in row} for row in rows]
    return [each.get(None) or table_row(each.get(column, "") for column in columns).rstrip() for each in cells]


def _is_figure(run: Run) -> bool:
    return any(map(str.isdigit, run.text))
