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

from goalgraph_shared.tables.columns import UNSAVED
from goalgraph_workers.files.readers.document import (
    ENCRYPTED,
    ZIP_MAGIC,
    Mark,
    Unreadable,
    comment,
    digits,
    not_read,
    part_mark,
    table_row,
)
from goalgraph_workers.files.readers.package import Element, Package, passed_over, value, words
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
_WITH_ZEROS = re.compile("00+")
_WITH_UNIT_OR_ZEROS = re.compile(r".*[%$€£¥\"\\].*|00+")
# A format's colours, conditions and padding say nothing. Of a currency such as `[$€-407]`, the sign stays.
_DECORATION = re.compile(r"\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].")
_NUMBER_FORMAT = re.compile(r"([^#0?]*)([#0,]*[#0])(?:\.([#0]+))?([^#0?]*)")
_LONG_DURATION = re.compile(r"PT(\d+)H(\d+)M([\d.]+)S")


@dataclass(frozen=True)
class Worksheet:
    name: str
    is_hidden: bool
    rows: list[list[Any]]
    merged: list[Range] | None
    """The merged cells, or None where the format does not tell of them."""


def read(path: str, content: bytes, reading: Reading) -> str:
    texts = []
    for sheet in worksheets(path, content, for_reading=True):
        for (top, left), (bottom, _) in sheet.merged or []:
            for row in sheet.rows[top + 1 : bottom + 1]:
                row[left : left + 1] = sheet.rows[top][left : left + 1]
        lines = (re.sub(r"( \| )+$", "", table_row(map(_text, row))) for row in sheet.rows)
        texts.append("\n".join([part_mark(f"sheet {sheet.name}", sheet.is_hidden), *filter(None, lines)]))
    if b"xl/workbook.xml" not in content:
        texts.append(not_read("the comments, error cells and number formats of this format; save it as .xlsx"))
    return "\n\n".join([*texts, *passed_over(content)])


def worksheets(path: str, content: bytes, *, for_reading: bool = False) -> Iterator[Worksheet]:
    """Yield the sheets that hold anything. For reading, numbers have their units, and comments follow the last row."""
    merged: dict[str, list[Range]] = {}
    if content.startswith(ZIP_MAGIC):
        package = Package(path, content)
        if "content.xml" in package.parts:
            merged = {value(each, "name"): list(_spans(each)) for each in package.tree("content.xml").iter("{*}table")}
        elif package.main.endswith(".xml"):
            _spell_out(package, for_reading)
        content = package.save()
    try:
        book = calamine.load_workbook(io.BytesIO(content))
    except calamine.PasswordError:
        raise Unreadable(path, ENCRYPTED) from None
    cells = 0
    for each in book.sheets_metadata:
        if each.typ != calamine.SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(each.name)
        if sheet.end is None:
            continue
        last_row, last_column = sheet.end
        cells += (last_row + 1) * (last_column + 1)
        if cells > _MAX_CELLS:
            raise Unreadable(path, f"it has more than {_MAX_CELLS:,} cells; save it as CSV or Parquet")
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        if merged:  # calamine leaves OpenDocument's durations of a day or more as text.
            rows = [[_duration(cell) for cell in row] for row in rows]
        is_hidden = each.visible != calamine.SheetVisibleEnum.Visible
        yield Worksheet(each.name, is_hidden, rows, merged.get(each.name, sheet.merged_cell_ranges))


def _spell_out(package: Package, for_reading: bool) -> None:
    """calamine gives no errors, formulas, formats or comments, so they are written into the sheets as text.

    Patterns do this many times faster than a parser would.
    """
    formats = _number_formats(package)
    telling = _WITH_UNIT_OR_ZEROS if for_reading else _WITH_ZEROS
    styles = "|".join(str(at) for at, each in enumerate(formats) if telling.fullmatch(each))
    formatted_cell = re.compile(
        rb'<c\b([^>]* s="(%b)"[^>]*)>(?:<f\b[^>]*?(?:/>|>[^<]*</f>))?<v>([-+.\dEe]+)</v></c>' % styles.encode()
    )
    for name in package.related(package.main, "sharedStrings").values():
        package.parts[name] = _MARKED_RUN.sub(_marked, package.parts[name])
    for name in package.related(package.main, "worksheet").values():
        part = package.parts[name].replace(b' t="e"', b' t="str"')
        if prefix := re.search(rb"<(\w+:)sheetData", part[:100_000]):
            part = re.sub(rb"(</?)" + prefix[1], rb"\1", part)
        if b"<rPr>" in part:
            part = _MARKED_RUN.sub(_marked, part)
        if b"</f>" in part:
            part = _UNSAVED.sub(_unsaved, part)
            if _is_uncalculated(package, part):
                part = _ZERO.sub(_unsaved, part)
        if styles:
            part = formatted_cell.sub(partial(_formatted, formats), part)
        if for_reading:
            notes = (_text_cell(b"", escape(each).encode()) for each in _notes(package, name, part))
            rows = b"".join(b"<row>%b</row>" % each for each in notes)
            part = part.replace(b"</sheetData>", rows + b"</sheetData>")
        package.parts[name] = part


def _number_formats(package: Package) -> list[str]:
    """Return the format of each style, by the style's number."""
    own = {each.get("numFmtId"): each.get("formatCode") for each in package.find(package.main, "numFmt", "styles")}
    formats = _PLAIN_FORMATS | own
    return [formats.get(each.get("numFmtId"), "") for each in _styles(package)]


def _is_uncalculated(package: Package, sheet: bytes) -> bool:
    """Programs that cannot calculate save 0 for every formula, and ask Excel to do it."""
    if not re.search(rb'fullCalcOnLoad="(1|true)"', package.parts[package.main]):
        return False
    return len(_ZERO.findall(sheet)) == len(re.findall(rb"<f\b", sheet))


def _notes(package: Package, name: str, part: bytes) -> Iterator[str]:
    for remark in package.find(name, "comment", "comments"):
        yield f"{remark.get('ref')} {comment(words(remark))}"
    for text in filter(None, map(words, package.find(name, "txBody", "drawing"))):
        yield f"[text box: {text}]"
    fonts = [each for fonts in package.find(package.main, "fonts", "styles") for each in fonts]
    struck = {str(at) for at, font in enumerate(fonts) if _is_struck(font)}
    styles = "|".join(str(at) for at, each in enumerate(_styles(package)) if each.get("fontId") in struck)
    patterns = {
        "struck out": rb'<c r="(\w+)" s="(?:%b)"[^>]*(?<!/)>' % styles.encode(),
        "hidden rows": rb'<row r="(\d+)"[^>]* hidden="(?:1|true)"[^>]*(?<!/)>',
    }
    for label, pattern in patterns.items():
        if places := re.findall(pattern, part):
            yield f"[{label}: {b', '.join(places).decode()}]"


def _is_struck(font: Element) -> bool:
    strike = font.find("{*}strike")
    return strike is not None and value(strike) not in ("0", "false")


def _styles(package: Package) -> list[Element]:
    return [each for styles in package.find(package.main, "cellXfs", "styles") for each in styles]


def _marked(match: re.Match[bytes]) -> bytes:
    mark = Mark.RAISED if b"superscript" in match[1] else Mark.STRUCK
    return match[1] + mark.spell(mark.around(match[2].decode())).encode()


def _unsaved(cell: re.Match[bytes]) -> bytes:
    attributes, formula = cell.groups()
    if b't="str"' in attributes and b"<v>0" not in cell[0]:  # The formula's saved value is the empty text.
        return cell[0]
    return _text_cell(attributes, b"=%b %b" % (formula or b"...", UNSAVED.encode()))


def _formatted(formats: list[str], cell: re.Match[bytes]) -> bytes:
    """Write a number with its unit and leading zeros, but never with fewer digits than it has."""
    attributes, style, saved = cell.groups()
    code = _DECORATION.sub(r"\1", formats[int(style)].split(";")[0])
    parts = _NUMBER_FORMAT.fullmatch(code)
    if parts is None or re.search(rb' t="(?!n")', attributes):
        return cell[0]
    before, whole, places, after = (re.sub(r'["\\]', "", each) for each in parts.groups(""))
    if after.startswith(","):  # The format shows thousands, so its unit would mislead beside the full number.
        return cell[0]
    number = Decimal(digits(float(saved))).normalize()
    if "%" in re.sub(r'"[^"]*"|\\.', "", code):
        number = number.scaleb(2).normalize()
    decimals = max(len(places), -int(number.as_tuple().exponent))
    grouping = "," if "," in whole else ""
    text = before + f"{abs(number):{grouping}.{decimals}f}".zfill(whole.count("0")) + after
    if number < 0:
        text = f"-{text}"
    return _text_cell(attributes, escape(text).encode())


def _text_cell(attributes: bytes, text: bytes) -> bytes:
    return b'<c%b t="inlineStr"><is><t>%b</t></is></c>' % (re.sub(rb' t="\w+"', b"", attributes), text)


def _spans(table: Element) -> Iterator[Range]:
    top = 0
    for row in table.iter("{*}table-row"):
        left = 0
        for cell in row:
            height = int(value(cell, "number-rows-spanned", "1"))
            width = int(value(cell, "number-columns-spanned", "1"))
            if height * width > 1:
                yield (top, left), (top + height - 1, left + width - 1)
            left += int(value(cell, "number-columns-repeated", "1"))
        top += int(value(row, "number-rows-repeated", "1"))


def _duration(cell: Any) -> Any:
    if isinstance(cell, str) and (match := _LONG_DURATION.fullmatch(cell)):
        return timedelta(hours=int(match[1]), minutes=int(match[2]), seconds=float(match[3]))
    return cell


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return digits(cell)
    if not isinstance(cell, timedelta):
        return str(cell)
    if cell < timedelta():
        return f"-{_text(-cell)}"
    minutes, seconds = divmod(round(cell.total_seconds()), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
