"""The type of a column, from all of its cells. Where two readings fit and differ, none is guessed."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from goalgraph_shared.text import shorten
from goalgraph_workers.files.readers.document import UNSAVED
from goalgraph_workers.files.tables.notations import (
    NOTATIONS,
    RIVALS,
    UNIT,
    Notation,
    day_first,
    decimal_comma,
    decimal_point,
    month_first,
    truth,
)

_MISSING = {"", "-", "--", "\u2013", "\u2014", "n/a", "na", "n.a.", "#n/a", "null", "none", "nan", "\\n"}
_SPREADSHEET_ERROR = re.compile(r"#(DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC)!|#NAME\?")
_MAX_EXACT_PLACES = 4
_MAX_MISFITS = 200
_PLAIN_NUMBERS = re.compile(r"(?:(?:-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?)?\0)*+")
_ONES = str.maketrans("23456789", "1" * 8)
# As "5 kg", "36:00" and "5. März 2024": no notation fits, yet nobody means them to sort by their letters.
_FIGURE = re.compile(
    r"[<>~]? ?-?\d[\d.,]* ?[^\d\s]{0,4}|\d+:\d\d(:\d\d)?|(\d\d?\.? ?)?[^\W\d]\D{2,16}(19|20)\d\d\D{0,3}"
)
_GUARDED = re.compile(r"""^'(?=[-=+@])|^="([^"]*)"$""")


class Stored(str):
    """A number or date that a workbook or JSON holds as such, and so in no one's notation."""

    __slots__ = ()


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    note: str = ""
    doubt: Literal["", "ambiguous", "mixed", "unsaved"] = ""
    """Why computing with it could be wrong: it has two readings, its figures sort as text, or it lacks values."""


class Profile:
    """Sees a column's cells, and drops each notation that one of them does not fit."""

    def __init__(self, cells: Iterable[str] = ()) -> None:
        self.fitting = list(NOTATIONS)
        self.fits = self.misfits = 0
        self._disputed = self._misfit = self._error = self._unsaved = ""
        self._units: set[str] = set()
        self._places = dict.fromkeys(NOTATIONS, 0)
        self._has_clock = self._has_code = False
        self._figures: Counter[str] = Counter()
        self.see(list(cells))

    def see(self, cells: Sequence[str]) -> None:
        if self.misfits > _MAX_MISFITS + 2 * self.fits:
            return  # It is plainly text.
        counts = Counter(cells)
        if counts and are_plain(counts):  # One of each shape says all that there is to know.
            shapes = "\n".join(counts).translate(_ONES).split("\n")
            counts = Counter(dict(zip(shapes, counts, strict=True)).values())
            self.fits += len(cells) - cells.count("") - len(counts.keys() - {""})
        for cell, count in counts.items():
            if cell.lower() in _MISSING:
                continue
            if _SPREADSHEET_ERROR.fullmatch(cell):
                self._error = cell
            elif cell.endswith(UNSAVED):
                self._unsaved = self._unsaved or cell
            elif readings := {each: value for each in self.fitting if (value := _read(each, cell)) is not None}:
                self._fit(cell, readings, count)
            else:
                self._miss(cell, count)
                if self.misfits > _MAX_MISFITS + 2 * self.fits:
                    return

    def _fit(self, cell: str, readings: dict[Notation, str], count: int) -> None:
        self.fitting, self.fits = list(readings), self.fits + count
        if not self._disputed and len(set(readings.values())) > 1:
            self._disputed = cell
        if not cell.isdigit():
            self._units.update(UNIT.findall(cell))
            for notation, value in readings.items():
                self._has_clock |= ":" in value
                places = _MAX_EXACT_PLACES + 1 if "e" in value.lower() else len(value.partition(".")[2])
                self._places[notation] = max(self._places[notation], places)

    def _miss(self, cell: str, count: int) -> None:
        self._misfit, self.misfits = self._misfit or cell, self.misfits + count
        self._has_code |= cell.lstrip("+").isdigit()
        if _FIGURE.fullmatch(cell):
            self._figures[re.sub(r"\d", "0", cell)] += count

    @property
    def is_typed(self) -> bool:
        """Whether most cells are numbers, dates or truth values."""
        return self.fits > self.misfits

    @property
    def proven(self) -> Notation | None:
        """The notation that this column shows its table to use."""
        return self.fitting[0] if len(self.fitting) == 1 and not self.misfits else None

    def decide(self, name: str, proven: set[Notation | None], usual: Notation | None) -> tuple[Column, Notation | None]:
        """The column without its misfits, and the notation in which to read it."""
        if self._unsaved:
            formula = shorten(self._unsaved.removesuffix(UNSAVED).strip(), 40)
            note = f"formulas such as {formula} have no saved values; compute them, or skip them with TRY_CAST"
            return Column(name, "VARCHAR", note, "unsaved"), None
        if not self.is_typed or self._has_code:
            is_figures = len(self._figures) > 1 and self.fits + self._figures.total() > (self.fits + self.misfits) / 2
            note = f"text because of {shorten(self._misfit, 40)!r}" if self.is_typed or is_figures else ""
            return Column(name, "VARCHAR", note, "mixed" if is_figures else ""), None
        if len(self._units) > 1:
            return Column(name, "VARCHAR", f"text because it mixes {' and '.join(sorted(self._units))}", "mixed"), None
        notation: Notation | None = self.fitting[0]
        if len(self.fitting) > 1 and self._disputed:
            backed = [each for each in self.fitting if each in proven and RIVALS[each] not in proven]
            notation = backed[0] if backed else usual if usual in self.fitting else None
        if notation is None:
            return Column(name, "VARCHAR", self._doubt(name), "ambiguous"), None
        unit = "".join(self._units)
        note = "percentages as fractions: 0.5 is 50%" if unit == "%" else unit and f"in {unit}"
        notes = filter(None, [note, self._error and f"{self._error} counts as missing"])
        return Column(name, self._type(notation), "; ".join(notes)), notation

    def as_text(self, name: str) -> Column:
        """The column with its misfits."""
        return Column(name, "VARCHAR", f"text because of {shorten(self._misfit, 40)!r}", "mixed")

    def _type(self, notation: Notation) -> str:
        if notation is truth:
            return "BOOLEAN"
        if notation in (day_first, month_first):
            return "TIMESTAMP" if self._has_clock else "DATE"
        places = self._places[notation]
        # Exact, so that sums of money come out to the cent.
        return "DOUBLE" if places > _MAX_EXACT_PLACES else f"DECIMAL(38,{places})" if places else "BIGINT"

    def _doubt(self, name: str) -> str:
        cell, column = self._disputed, quoted(name)
        if decimal_comma in self.fitting:
            mark = "," if "," in cell else "."
            return (
                f"ambiguous: in {cell!r} the {mark!r} may mark thousands or decimals, so it stays text; say which "
                f"with replace({column}, '{mark}', '')::DOUBLE or replace({column}, ',', '.')::DOUBLE"
            )
        gap = "/" if "/" in cell else "-"
        year = "%Y" if re.search(r"\d{4}", cell) else "%y"
        return (
            f"ambiguous: {cell!r} may have the day or the month first, so it stays text; say which with "
            f"strptime({column}, '%d{gap}%m{gap}{year}') or strptime({column}, '%m{gap}%d{gap}{year}')"
        )


def cell_of(value: object) -> str:
    """Text that looks the same is the same, so that it joins and groups."""
    if not isinstance(value, str):
        return "" if value is None else Stored(value)
    if "\r" in value:
        value = value.replace("\r\n", "\n").replace("\r", "\n")
    return (value if value.isascii() else unicodedata.normalize("NFC", value).replace("\u00a0", " ")).strip()


def is_label(cell: str) -> bool:
    """Whether it could name a column: it is no number or date, nor what stands for a missing one."""
    return Profile([cell]).misfits > 0


def are_plain(cells: Iterable[str]) -> bool:
    """Whether all are empty, or numbers just as DuckDB reads them."""
    return _PLAIN_NUMBERS.fullmatch("\0".join(cells) + "\0") is not None


def convert(notation: Notation | None, cells: Sequence[str]) -> Sequence[str]:
    """Empty for a missing value. Text loses the marks that kept a spreadsheet from taking it for something else."""
    if notation is decimal_point and are_plain(cells):
        return cells
    if notation is None:
        return [_GUARDED.sub(r"\1", cell) if cell[:1] in "'=" else cell for cell in cells]
    return [_read(notation, cell) or "" for cell in cells]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def unique_names(names: Iterable[str]) -> list[str]:
    """SQL does not tell upper from lower case."""
    found: dict[str, str] = {}
    for position, given in enumerate(names, 1):
        name = stem = " ".join(given.split()) or f"column_{position}"
        copy = 1
        while name.lower() in found:
            copy += 1
            name = f"{stem}_{copy}"
        found[name.lower()] = name
    return list(found.values())


@lru_cache(maxsize=20_000, typed=True)
def _read(notation: Notation, cell: str) -> str | None:
    return decimal_point(cell) if notation is decimal_comma and isinstance(cell, Stored) else notation(cell)
