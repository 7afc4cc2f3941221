"""The ways in which people write numbers and dates. Each function gives a cell as DuckDB reads it, or None."""

import calendar
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial

Notation = Callable[[str], str | None]

_CODES = "USD|EUR|GBP|CHF|JPY|SEK|NOK|DKK|ISK|PLN|CZK|HUF|CAD|AUD|NZD|INR|CNY|HKD|SGD|BRL|MXN|ZAR"
# Windows-1250 has Ł where Windows-1252 has £, and a file with no other sign does not show which it is in.
UNIT = re.compile(rf"(?:US|CA|AU|NZ|HK|[ACRS])?\$|[£¥₠-₿円元원%]|Ł(?=\d)|(?:{_CODES})\b|(?:[Kk]r|Fr|Rs)\.?|zł|Kč")

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_AMOUNT = re.compile(rf"((?:{UNIT.pattern}|[-+(\s])*)([.,]?\d.*?)((?:{UNIT.pattern}|[-+)\s])*)")
# The 0 stands for the digits.
_SIGNS = {"0": "", "+0": "", "0+": "", "-0": "-", "0-": "-", "(0)": "-"}
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF04, 0xFF1A)} | str.maketrans("\u2212\u2013\uffe5", "--¥")
_PHONE = re.compile(r"\+[0-9 ]{8,}")
_DIGITS = {
    mark: re.compile(
        rf"(0|[1-9][0-9]{{0,17}}|[1-9][0-9]{{0,2}}(?P<gap>[{group}'\u2019 \u00a0\u202f\u2009])"
        rf"(?:[0-9]{{2,3}}(?P=gap)){{0,4}}[0-9]{{3}}|(?=[{mark}]))(?:[{mark}]([0-9]+))?([eE][-+][0-9]{{1,3}})?"
    )
    for mark, group in (".,", ",.")
}
_CLOCK = r"(?:,?[ T](\d{1,2}):(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)? ?([ap]m)?)?"
_ISO_WITH_OFFSET = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d.*(?:Z|[-+]\d\d:?\d\d)")
_DATE = re.compile(r"([^\W_]{1,9})\.?[-/. ]([^\W_]{1,9})[.,]?[-/. ](\d{1,4})" + _CLOCK, re.IGNORECASE)
_EAST_ASIAN_DATE = re.compile(r"(\d{4}) ?[年년.] ?(\d\d?) ?[月월.] ?(\d\d?)[日일.]?")
_SHORT_DOTTED_DATE = re.compile(r"\d\d\.\d\d\.\d\d\b")
_MONTHS = {
    name[:length].lower(): number for number, name in enumerate(calendar.month_name) if name for length in (3, 4, 9)
}


def truth(cell: str) -> str | None:
    if cell.lower() in ("true", "false"):
        return cell.lower()
    return None


def _number(mark: str, cell: str) -> str | None:
    if _PLAIN_INTEGER.fullmatch(cell):
        return cell
    # A price may end in a dash for no cents.
    text = re.sub(rf"(?<=\d)[{mark}]--?(?!.*\d)", "", cell.translate(_TO_ASCII))
    amount = _AMOUNT.fullmatch(text)
    if amount is None or _PHONE.fullmatch(cell):
        return None
    before, digits, after = amount.groups()
    signs, units = UNIT.subn("", f"{before}0{after}")
    sign = _SIGNS.get("".join(signs.split()))
    match = _DIGITS[mark].fullmatch(digits)
    if match is None or sign is None or units > 1:
        return None
    whole, _, fraction, exponent = match.groups("")
    if "+" in after and not fraction:  # As in the age 65+.
        return None
    plain = sign + (re.sub("[^0-9]", "", whole) or "0")
    if fraction:
        plain += f".{fraction}"
    if "%" in text:
        return f"{Decimal(plain + exponent).scaleb(-2):f}"
    return plain + exponent


def _date(is_day_first: bool, cell: str) -> str | None:
    try:
        if _ISO_WITH_OFFSET.fullmatch(cell):
            return datetime.fromisoformat(cell).astimezone(UTC).replace(tzinfo=None).isoformat(" ")
        match = _DATE.fullmatch(_EAST_ASIAN_DATE.sub(r"\1-\2-\3", cell))
        if match is None:
            return None
        moment = datetime.combine(_day_of(match, is_day_first), _time_of(match))
    except (ValueError, OverflowError):
        return None
    return moment.isoformat(" ").removesuffix(" 00:00:00")


def _day_of(match: re.Match[str], is_day_first: bool) -> date:
    """Raises `ValueError` for what is no date."""
    cell = match.string
    first, second, third = match.group(1, 2, 3)
    if len(first) == 4 and first.isdigit():
        return _day(first, second, third)
    is_version = "." in cell[:6] and not _SHORT_DOTTED_DATE.match(cell)  # As in 1.2.10.
    if len(third) != 4 and (len(third) != 2 or is_version):
        raise ValueError(cell)
    has_month_name = not second[0].isdigit()
    has_dots = cell[len(first)] == "."  # Nobody writes the month first with dots.
    if first.isdigit() and (is_day_first or has_month_name or has_dots):
        return _day(third, second, first)
    return _day(third, first, second)


def _day(year: str, month: str, day: str) -> date:
    full_year = int(year)
    if len(year) == 2:
        full_year += 2000 if full_year < 69 else 1900
    return date(full_year, _MONTHS.get(month.lower()) or int(month), int(re.sub("(st|nd|rd|th)$", "", day)))


def _time_of(match: re.Match[str]) -> time:
    hour, minute, second, fraction, half = match.groups("")[3:]
    hours = int(hour or 0)
    if half:
        hours %= 12
    if half.lower() == "pm":
        hours += 12
    return time(hours, int(minute or 0), int(second or 0), int(fraction[:6].ljust(6, "0")))


decimal_point: Notation = partial(_number, ".")
decimal_comma: Notation = partial(_number, ",")
day_first: Notation = partial(_date, True)
month_first: Notation = partial(_date, False)

NOTATIONS: list[Notation] = [truth, decimal_point, decimal_comma, day_first, month_first]
RIVALS = {decimal_point: decimal_comma, decimal_comma: decimal_point, day_first: month_first, month_first: day_first}
