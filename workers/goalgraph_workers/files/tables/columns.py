"""The type of a column, from all of its cells. Where two readings fit and differ, none is guessed."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from goalgraph_shared.text import shorten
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
_SPREADSHEET_ERROR = re.compile(r"#(DIV/0|VALUE|REF|NUM|NULL)!|#NAME\?")
_MAX_EXACT_PLACES = 4
_GUARDED = re.compile(r"""^'(?=[-=+@])|^="([^"]*)"$""")


class Stored(str):
    """A number or date that a workbook or JSON holds as such, and so in no one's notation."""


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    note: str = ""
    is_ambiguous: bool = False


class Profile:
    """Sees a column's cells, and drops each notation that one of them does not fit."""

    def __init__(self) -> None:
        self.fitting = list(NOTATIONS)
        self._disputed = self._misfit = self._error = ""
        self._units: set[str] = set()
        self._places = dict.fromkeys(NOTATIONS, 0)
        self._has_values = self._has_clock = self._has_fit = False

    def see(self, cells: Iterable[str]) -> None:
        for cell in cells:
            if not self.fitting:
                return
            if cell.lower() in _MISSING:
                continue
            if _SPREADSHEET_ERROR.fullmatch(cell):
                self._error = cell
                continue
            readings = {each: value for each in self.fitting if (value := _read(each, cell)) is not None}
            self.fitting, self._has_values = list(readings), True
            if not readings:
                self._misfit = cell if self._has_fit else ""
                return
            self._has_fit = True
            if not self._disputed and len(set(readings.values())) > 1:
                self._disputed = cell
            if not cell.isdigit():
                self._units.update(UNIT.findall(cell))
                for notation, value in readings.items():
                    self._has_clock |= ":" in value
                    places = _MAX_EXACT_PLACES + 1 if "e" in value.lower() else len(value.partition(".")[2])
                    self._places[notation] = max(self._places[notation], places)

    @property
    def proven(self) -> Notation | None:
        """The notation that this column shows its table to use."""
        return self.fitting[0] if len(self.fitting) == 1 else None

    def decide(self, name: str, proven: set[Notation | None], usual: Notation | None) -> tuple[Column, Notation | None]:
        if not self._has_values or not self.fitting:
            note = f"text because of {shorten(self._misfit, 40)!r}" if self._misfit else ""
            return Column(name, "VARCHAR", note), None
        if len(self._units) > 1:
            return Column(name, "VARCHAR", f"text because it mixes {' and '.join(sorted(self._units))}"), None
        notation: Notation | None = self.fitting[0]
        if len(self.fitting) > 1 and self._disputed:
            backed = [each for each in self.fitting if each in proven and RIVALS[each] not in proven]
            notation = backed[0] if backed else usual if usual in self.fitting else None
        if notation is None:
            return Column(name, "VARCHAR", self._doubt(name), is_ambiguous=True), None
        unit = "".join(self._units)
        note = "percentages as fractions: 0.5 is 50%" if unit == "%" else unit and f"in {unit}"
        notes = filter(None, [note, self._error and f"{self._error} counts as missing"])
        return Column(name, self._type(notation), "; ".join(notes)), notation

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
    return (value if value.isascii() else unicodedata.normalize("NFC", value).replace("\u00a0", " ")).strip()


def convert(notation: Notation | None, cell: str) -> str:
    """Empty for a missing value. Text loses the marks that kept a spreadsheet from taking it for something else."""
    return _GUARDED.sub(r"\1", cell) if notation is None else _read(notation, cell) or ""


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
