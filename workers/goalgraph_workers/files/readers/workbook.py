"""Excel and OpenDocument workbooks, which calamine reads, as rows of values and as text."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import partial
from typing import Any
from xml.sax.saxutils import escape

import python_calamine as calamine

from goalgraph_workers.files.readers.document import (
    ENCRYPTED,
    UNSAVED,
    ZIP_MAGIC,
    Mark,
    Unreadable,
    comment,
    digits,
    not_read,
    table_row,
)
from goalgraph_workers.files.readers.package import Element, Package, value, words
from goalgraph_workers.files.readers.reading import Reading

Range = tuple[tuple[int, int], tuple[int, int]]
"""The row and column, from 0, of its first and of its last cell."""

_MAX_CELLS = 5_000_000
_FORMULA = rb"<c\b([^>]*)><f\b[^>]*?(?:/>|>([^<]*)</f>)"
_UNSAVED = re.compile(_FORMULA + rb"(?:<v ?/>|<v></v>)?</c>")
_ZERO = re.compile(_FORMULA + rb"<v>0</v></c>")
_MARKED_RUN = re.compile(
    rb'(<(?:strike(?: val="(?:1|true)")?|vertAlign val="superscript")/>(?:<[^>]*/>)*</rPr><t\b[^>]*>)([^<]+)'
)
_PLAIN_FORMATS = {"9": "0%", "10": "0.00%"}
_NUMBER_FORMAT = re.compile(r"([^#0?]*)([#0,]*[#0])(?:\.([#0]+))?([^#0?]*)")
_LONG_DURATION = re.compile(r"PT(\d+)H(\d+)M([\d.]+)S")


@dataclass(frozen=True)
class Worksheet:
    name: str
    is_hidden: bool
    rows: list[list[Any]]
    merged: list[Range] | None
    """None where the format does not tell."""


def read(path: str, content: bytes, reading: Reading) -> str:
    texts = []
    for sheet in worksheets(path, content, is_shown=True):
        for (top, left), (bottom, _) in sheet.merged or []:
            for row in sheet.rows[top + 1 : bottom + 1]:
                row[left : left + 1] = sheet.rows[top][left : left + 1]
        lines = (re.sub(r"( \| )+$", "", table_row(map(_text, row))) for row in sheet.rows)
        texts.append("\n".join([f"[sheet {sheet.name}{', hidden' * sheet.is_hidden}]", *filter(None, lines)]))
    if b"xl/workbook.xml" not in content:
        texts.append(not_read("the comments, error cells and number formats of this format; save it as .xlsx"))
    return "\n\n".join(texts)


def worksheets(path: str, content: bytes, *, is_shown: bool = False) -> Iterator[Worksheet]:
    """Those that hold anything. With `is_shown`, numbers have their units, and comments follow the last row."""
    merged: dict[str, list[Range]] = {}
    if content.startswith(ZIP_MAGIC):
        package = Package(path, content)
        if "content.xml" in package.parts:
            merged = {value(each, "name"): list(_spans(each)) for each in package.tree("content.xml").iter("{*}table")}
        elif package.main.endswith(".xml"):
            _spell_out(package, is_shown)
        content = package.save()
    try:
        book = calamine.load_workbook(io.BytesIO(content))
    except calamine.PasswordError:
        raise Unreadable(path, ENCRYPTED) from None
    cells = 0
    for each in book.sheets_metadata:
        if each.typ != calamine.SheetTypeEnum.WorkSheet or (sheet := book.get_sheet_by_name(each.name)).end is None:
            continue
        if (cells := cells + (sheet.end[0] + 1) * (sheet.end[1] + 1)) > _MAX_CELLS:
            raise Unreadable(path, f"it has more than {_MAX_CELLS:,} cells; save it as CSV or Parquet")
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        if merged:  # calamine leaves OpenDocument's durations of a day or more as text.
            rows = [[_duration(cell) for cell in row] for row in rows]
        is_hidden = each.visible != calamine.SheetVisibleEnum.Visible
        yield Worksheet(each.name, is_hidden, rows, merged.get(each.name, sheet.merged_cell_ranges))


def _spell_out(package: Package, is_shown: bool) -> None:
    """calamine gives no errors, formulas, formats or comments, so they are written into the sheets as text.

    Patterns do this many times faster than a parser would.
    """
    main = package.main
    formats = _PLAIN_FORMATS | {
        each.get("numFmtId"): each.get("formatCode") for each in package.find(main, "numFmt", "styles")
    }
    styles = [formats.get(each.get("numFmtId"), "") for each in _styles(package)]
    telling = r".*[%$€£¥\"\\].*|00+" if is_shown else "00+"
    numbers = "|".join(str(at) for at, each in enumerate(styles) if re.fullmatch(telling, each))
    formatted = re.compile(
        rb'<c\b([^>]* s="(%b)"[^>]*)>(?:<f\b[^>]*?(?:/>|>[^<]*</f>))?<v>([-+.\dEe]+)</v></c>' % numbers.encode()
    )
    for name in package.related(main, "sharedStrings").values():
        package.parts[name] = _MARKED_RUN.sub(_marked, package.parts[name])
    for name in package.related(main, "worksheet").values():
        part = package.parts[name].replace(b' t="e"', b' t="str"')
        if prefix := re.search(rb"<(\w+:)sheetData", part[:100_000]):
            part = re.sub(rb"(</?)" + prefix[1], rb"\1", part)
        if b"<rPr>" in part:
            part = _MARKED_RUN.sub(_marked, part)
        if b"</f>" in part:
            part = _UNSAVED.sub(_unsaved, part)
            # Programs that cannot calculate save 0 for every formula, and ask Excel to do it.
            is_uncalculated = re.search(rb'fullCalcOnLoad="(1|true)"', package.parts[main])
            if is_uncalculated and len(_ZERO.findall(part)) == len(re.findall(rb"<f\b", part)):
                part = _ZERO.sub(_unsaved, part)
        if numbers:
            part = formatted.sub(partial(_formatted, styles), part)
        if is_shown:
            notes = (_text_cell(b"", escape(each).encode()) for each in _notes(package, name, part))
            rows = b"".join(b"<row>%b</row>" % each for each in notes)
            part = part.replace(b"</sheetData>", rows + b"</sheetData>")
        package.parts[name] = part


def _notes(package: Package, name: str, part: bytes) -> Iterator[str]:
    yield from (f"{each.get('ref')} {comment(words(each))}" for each in package.find(name, "comment", "comments"))
    yield from (f"[text box: {text}]" for each in package.find(name, "txBody", "drawing") if (text := words(each)))
    fonts = [each for fonts in package.find(package.main, "fonts", "styles") for each in fonts]
    struck = {
        str(at)
        for at, each in enumerate(fonts)
        if each.find("{*}strike") is not None and value(each.find("{*}strike")) not in ("0", "false")
    }
    styles = "|".join(str(at) for at, each in enumerate(_styles(package)) if each.get("fontId") in struck)
    patterns = {
        "struck out": rb'<c r="(\w+)" s="(?:%b)"[^>]*(?<!/)>' % styles.encode(),
        "hidden rows": rb'<row r="(\d+)"[^>]* hidden="(?:1|true)"[^>]*(?<!/)>',
    }
    for label, pattern in patterns.items():
        if places := re.findall(pattern, part):
            yield f"[{label}: {b', '.join(places).decode()}]"


def _styles(package: Package) -> list[Element]:
    return [each for styles in package.find(package.main, "cellXfs", "styles") for each in styles]


def _marked(match: re.Match[bytes]) -> bytes:
    mark = Mark.RAISED if b"superscript" in match[1] else Mark.STRUCK
    return match[1] + mark.spell(mark.around(match[2].decode())).encode()


def _unsaved(match: re.Match[bytes]) -> bytes:
    is_empty_text = b't="str"' in match[1] and b"<v>0" not in match[0]
    return match[0] if is_empty_text else _text_cell(match[1], b"=%b %b" % (match[2] or b"...", UNSAVED.encode()))


def _formatted(styles: list[str], match: re.Match[bytes]) -> bytes:
    """With its unit and leading zeros, but never with fewer digits than it has."""
    code = re.sub(r"\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].", r"\1", styles[int(match[2])].split(";")[0])
    if re.search(rb' t="(?!n")', match[1]) or (parts := _NUMBER_FORMAT.fullmatch(code)) is None:
        return match[0]
    before, whole, places, after = (re.sub(r'["\\]', "", each) for each in parts.groups(""))
    if after.startswith(","):  # Shown in thousands.
        return match[0]
    number = Decimal(digits(float(match[3]))).scaleb(2 * ("%" in re.sub(r'"[^"]*"|\\.', "", code))).normalize()
    decimals = max(len(places), -int(number.as_tuple().exponent))
    text = f"{abs(number):{',' * (',' in whole)}.{decimals}f}".zfill(whole.count("0"))
    return _text_cell(match[1], escape(f"{'-' * (number < 0)}{before}{text}{after}").encode())


def _text_cell(attributes: bytes, text: bytes) -> bytes:
    return b'<c%b t="inlineStr"><is><t>%b</t></is></c>' % (re.sub(rb' t="\w+"', b"", attributes), text)


def _spans(table: Element) -> Iterator[Range]:
    top = 0
    for row in table.iter("{*}table-row"):
        left = 0
        for cell in row:
            height, width = (int(value(cell, f"number-{each}-spanned", "1")) for each in ("rows", "columns"))
            if height * width > 1:
                yield (top, left), (top + height - 1, left + width - 1)
            left += int(value(cell, "number-columns-repeated", "1"))
        top += int(value(row, "number-rows-repeated", "1"))


def _duration(cell: Any) -> Any:
    match = isinstance(cell, str) and _LONG_DURATION.fullmatch(cell)
    return timedelta(hours=int(match[1]), minutes=int(match[2]), seconds=float(match[3])) if match else cell


def _text(cell: Any) -> str:
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' * (cell < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return digits(cell) if isinstance(cell, float) else str(cell)
