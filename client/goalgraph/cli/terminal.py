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
    """Progress, and all else that is not the command's result."""
    print(printable(text), file=sys.stderr, flush=True)


def say_json(data: Any) -> None:
    print(json.dumps(to_jsonable_python(data), indent=2), flush=True)


def readable(data: Any) -> str:
    return data if isinstance(data, str) else json.dumps(data, indent=2, ensure_ascii=False)


def one_line(text: str, max_chars: int = 70) -> str:
    return shorten(printable(" ".join(text[: max_chars * 4].split())), max_chars)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[printable(str(cell)).replace("\n", " ") for cell in row] for row in (headings, *rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(headings))]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def pairs(flag: str, given: Sequence[str]) -> dict[str, str]:
    for each in given:
        if "=" not in each:
            raise InvalidInput(f"{flag} takes NAME=VALUE, but got {each!r}")
    return {name.strip(): value for name, _, value in (each.partition("=") for each in given)}


def moment(flag: str, text: str | None) -> datetime | None:
    try:
        return None if text is None else datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise InvalidInput(f"{flag} takes a date or a moment, such as 2027-01-05T09:00, but got {text!r}") from None


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text
