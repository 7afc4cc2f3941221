"""Bad input, described so that a person or a model can mend it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

Place = tuple[str | int, ...]

MAX_PROBLEMS = 20
_MAX_LISTED = 12
_MAX_COMPARED = 2_000


@dataclass(frozen=True)
class Problem:
    place: Place
    message: str

    def __str__(self) -> str:
        return f"{format_place(self.place)}: {self.message}" if self.place else self.message


class InvalidInput(ValueError):
    """Something that the caller sent cannot be used."""

    def __init__(self, problems: str | Sequence[Problem]) -> None:
        found = [Problem((), problems)] if isinstance(problems, str) else problems
        self.problems = list(found[:MAX_PROBLEMS])
        super().__init__("\n".join(map(str, self.problems)))

    def under(self, *place: str | int) -> "InvalidInput":
        return InvalidInput([Problem((*place, *each.place), each.message) for each in self.problems])


def format_place(place: Place) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")


def unknown(kind: str, name: str, known: Collection[str]) -> str:
    """Say that `name` is unknown, with the nearest spelling or else the choices."""
    message = f"unknown {kind} {name[:200]!r}"
    if nearest := get_close_matches(name[:200], list(islice(known, _MAX_COMPARED)), n=1):
        return f"{message}; did you mean {nearest[0]!r}?"
    if not known:
        return f"{message}; there are none"
    more = ", ..." if len(known) > _MAX_LISTED else ""
    return f"{message}; choose from {', '.join(sorted(known)[:_MAX_LISTED])}{more}"
