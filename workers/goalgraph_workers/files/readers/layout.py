"""Text that is known only by its place on a page, as lines, and as rows whose cells keep their columns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

from goalgraph_workers.files.readers.document import table_row

_PROSE_CHARS = 28
_UNSURE = "[layout unsure: {}]"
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
    """Text is read in the order in which it is drawn. Runs that come `late` join whatever line they stand on."""
    lines: list[list[Run]] = []
    for column in _columns(runs):
        is_prose = median(len(run.text) for run in column) >= _PROSE_CHARS
        for run in column:
            if is_prose:  # Two columns of prose are read one after the other.
                earlier = []
            elif len(column) > 1:  # A table that is drawn by columns is read by rows.
                earlier = lines
            else:  # A form's values may be drawn after all of its labels.
                earlier = list(filter(_awaits_value, lines))
            _add(run, lines, earlier + lines[-1:])
    for run in late:
        _add(run, lines, lines)
    for line in lines:
        line.sort(key=lambda run: run.left)
        if _is_no_row(line):
            line[:] = [replace(line[-1], text=" ".join(run.text for run in line))]
    texts = [text for block in _blocks(lines) for text in _rows(block)]
    rows = [line for line in lines if len(line) > 1]
    if any(_stands_just_above(row, earlier) for at, row in enumerate(rows) for earlier in rows[:at]):
        texts.append(_UNSURE.format("a row that comes late here stands higher in its table"))
    return "\n".join(texts)


def _stands_just_above(row: list[Run], other: list[Run]) -> bool:
    overlaps = row[0].left < other[-1].right and other[0].left < row[-1].right
    return overlaps and row[0].size / 2 < row[0].base - other[0].base < row[0].size * 3


def _is_no_row(line: list[Run]) -> bool:
    """An item after its label is no table row, nor are words that are spread evenly to fill their line."""
    if len(line) == 2:
        return _ITEM_LABEL.fullmatch(line[0].text) is not None and line[1].text[0].isalpha()
    gaps = [after.left - before.right for before, after in pairwise(line)]
    words = [run for run in line if run.text.islower()]
    return len(words) > 2 and max(gaps) - min(gaps) < 1


def _blocks(lines: list[list[Run]]) -> list[list[list[Run]]]:
    blocks: list[list[list[Run]]] = []
    for line in lines:
        if not blocks or _has_ended(blocks[-1], line):
            blocks.append([])
        blocks[-1].append(line)
    return blocks


def _has_ended(block: list[list[Run]], next_line: list[Run]) -> bool:
    """A table ends at a wide gap, or at lines of one run that are more than a cell's further lines."""
    gap = block[-1][0].base - next_line[0].base
    return not 0 < gap < next_line[0].size * 4 or all(len(line) == 1 for line in block[-3:])


def _columns(runs: Iterable[Run]) -> list[list[Run]]:
    """Group the runs that are drawn one under the other."""
    columns: list[list[Run]] = []
    for run in runs:
        if not columns or not _is_under(run, columns[-1][-1]):
            columns.append([])
        columns[-1].append(run)
    return columns


def _is_under(run: Run, above: Run) -> bool:
    return run.base <= above.base and not run.is_level_with(above) and run.overlap(above) > 0


def _awaits_value(line: list[Run]) -> bool:
    return all(len(run.text) < _PROSE_CHARS or run.text[-1] in ":_" for run in line)


def _add(run: Run, lines: list[list[Run]], candidates: list[list[Run]]) -> None:
    for line in reversed(candidates):
        if run.is_level_with(line[0]) and _has_room(line, run):
            line.append(run)
            return
    lines.append([run])


def _has_room(line: list[Run], run: Run) -> bool:
    """A value may be written over a form's blank, but over no other text."""
    return all(run.overlap(each) < run.size or "__" in each.text for each in line)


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
            places[run] = next(iter(fitting), run)
            if len(row) == len(columns):  # A short figure may stand beside its heading, but under a longer figure.
                places[run].right = max(places[run].right, run.right)
            free = [each for each in free if each.left > places[run].left]
        columns = sorted(dict.fromkeys([*columns, *(places[run] for run in row)]), key=lambda run: run.left)
    texts = []
    for row in rows:
        if len(row) == 1 and row[0].text:
            texts.append(row[0].text)
        else:
            cells = {places.get(run): run.text for run in row}
            texts.append(table_row(cells.get(column, "") for column in columns).rstrip())
    if len(columns) > max(map(len, rows)) > 2:
        texts.append(_UNSURE.format("the cells above do not line up, so some may stand in the wrong column"))
    return texts


def _is_figure(run: Run) -> bool:
    return any(map(str.isdigit, run.text))
