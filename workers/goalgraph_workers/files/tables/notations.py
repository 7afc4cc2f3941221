"""The ways in which people write numbers and dates. Each function gives a cell as DuckDB reads it, or None."""

import calendar
import re
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial

Notation = Callable[[str], str | None]

# Windows-1250 has Ł where Windows-1252 has £, and a file with no other sign does not show which it is in.
UNIT = re.compile(r"[$€£¥₹%]|\bŁ(?=\d)|\b(?:USD|EUR|GBP|CHF|JPY)\b")

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_SIGNED = re.compile(r"\((.*)\)|[-\u2212\u2013] ?(.*)|(.*)-")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF0B, 0xFF1A)}
_PHONE = re.compile(r"\+[0-9 ]{8,}")
_DIGITS = {
    mark: re.compile(
        rf"\+?(0|[1-9][0-9]{{0,17}}|[1-9][0-9]{{0,2}}(?P<gap>[{group}'\u2019 \u00a0\u202f\u2009])"
        rf"(?:[0-9]{{2,3}}(?P=gap)){{0,4}}[0-9]{{3}}|(?=[{mark}]))(?:[{mark}]([0-9]+))?([eE][-+][0-9]{{1,3}})?"
    )
    for mark, group in (".,", ",.")
}
_CLOCK = r"(?:,?[ T](\d{1,2}):(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)? ?([ap]m)?)?"
_ISO = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d.*(?:Z|[-+]\d\d:?\d\d)")
_DATE = re.compile(r"([^\W_]{1,9})\.?[-/. ]([^\W_]{1,9})[.,]?[-/. ](\d{1,4})" + _CLOCK, re.IGNORECASE)
_EAST_ASIAN_DATE = re.compile(r"(\d{4}) ?[年년.] ?(\d\d?) ?[月월.] ?(\d\d?)[日일.]?")
_SHORT_DOTTED_DATE = re.compile(r"\d\d\.\d\d\.\d\d\b")
_MONTHS = {
    name[:length].lower(): number for number, name in enumerate(calendar.month_name) if name for length in (3, 4, 9)
}


def truth(cell: str) -> str | None:
    return cell.lower() if cell.lower() in ("true", "false") else None


def _number(mark: str, cell: str) -> str | None:
    if _PLAIN_INTEGER.fullmatch(cell):
        return cell
    text, units = UNIT.subn("", cell if cell.isascii() else cell.translate(_FULL_WIDTH))
    text, sign = text.strip(), ""
    if signed := _SIGNED.fullmatch(text):
        text, sign = (signed[1] or signed[2] or signed[3] or "").strip(), "-"
    match = _DIGITS[mark].fullmatch(text)
    if match is None or units > 1 or _PHONE.fullmatch(cell):
        return None
    whole, _, fraction, exponent = match.groups("")
    plain = sign + (re.sub("[^0-9]", "", whole) or "0") + (f".{fraction}" if fraction else "") + exponent
    return f"{Decimal(plain).scaleb(-2):f}" if "%" in cell else plain


def _date(is_day_first: bool, cell: str) -> str | None:
    try:
        if _ISO.fullmatch(cell):
            return datetime.fromisoformat(cell).astimezone(UTC).replace(tzinfo=None).isoformat(" ")
        if (match := _DATE.fullmatch(cell := _EAST_ASIAN_DATE.sub(r"\1-\2-\3", cell))) is None:
            return None
        first, second, third, hour, minute, seconds, fraction, half = match.groups("")
        if len(first) == 4 and first.isdigit():
            year, month, day = first, second, third
        elif len(third) == 4 or (len(third) == 2 and ("." not in cell[:6] or _SHORT_DOTTED_DATE.match(cell))):
            # Nobody writes the month first with dots.
            swap = first.isdigit() and (is_day_first or not second[0].isdigit() or cell[len(first)] == ".")
            year, month, day = (third, second, first) if swap else (third, first, second)
        else:
            return None  # 1.2.10 is a version.
        century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour or 0)
        moment = datetime(
            century + int(year),
            _MONTHS.get(month.lower()) or int(month),
            int(re.sub("(st|nd|rd|th)$", "", day)),
            hours,
            int(minute or 0),
            int(seconds or 0),
            int(fraction[:6].ljust(6, "0")),
        )
    except (ValueError, OverflowError):
        return None
    return moment.isoformat(" ").removesuffix(" 00:00:00")


decimal_point: Notation = partial(_number, ".")
decimal_comma: Notation = partial(_number, ",")
day_first: Notation = partial(_date, True)
month_first: Notation = partial(_date, False)

NOTATIONS: list[Notation] = [truth, decimal_point, decimal_comma, day_first, month_first]
RIVALS = {decimal_point: decimal_comma, decimal_comma: decimal_point, day_first: month_first, month_first: day_first}
