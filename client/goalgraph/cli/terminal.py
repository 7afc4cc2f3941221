"""Reading `NAME=VALUE` arguments, and writing to a terminal. Text from users and models never steers it."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, Any

from cyclopts import Parameter
from pydantic_core import to_jsonable_python

from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import printable, shorten

Json = Annotated[bool, Parameter(name="--json", help="Print one JSON document.")]


def say(text: str) -> None:
    print(printable(text), flush=True)


def note(text: str) -> None:
    """Print progress, and all else that is not the command's result."""
    print(printable(text), file=sys.stderr, flush=True)


def say_json(data: Any) -> None:
    print(json.dumps(to_jsonable_python(data), indent=2), flush=True)


def readable(data: Any) -> str:
    if isinstance(data, str):
        return data
    return json.dumps(data, indent=2, ensure_ascii=False)


def one_line(text: str, max_chars: int = 70) -> str:
    # The text may be huge, so only its start is split into words.
    words = text[: max_chars * 4].split()
    return shorten(printable(" ".join(words)), max_chars)


def local_time(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"


def counted(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[printable(str(cell)).replace("\n", " ") for cell in row] for row in (headings, *rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(headings))]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def pairs(flag: str, given: Sequence[str]) -> dict[str, str]:
    found = {}
    for each in given:
        name, equals, value = each.partition("=")
        if not equals:
            raise InvalidInput(f"{flag} takes NAME=VALUE, but got {each!r}")
        found[name.strip()] = value
    return found


def json_pairs(flag: str, given: Sequence[str]) -> dict[str, Any]:
    return {name: json_or_text(value) for name, value in pairs(flag, given).items()}


def moment(flag: str, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise InvalidInput(f"{flag} takes a date or a moment, such as 2027-01-05T09:00, but got {text!r}") from None


def looks_like_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text
