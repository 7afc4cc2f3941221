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
        if not self.place:
            return self.message
        return f"{format_place(self.place)}: {self.message}"


class InvalidInput(ValueError):
    """Something that the caller sent cannot be used."""

    def __init__(self, problems: str | Sequence[Problem]) -> None:
        if isinstance(problems, str):
            problems = [Problem((), problems)]
        self.problems = list(problems[:MAX_PROBLEMS])
        super().__init__("\n".join(map(str, self.problems)))

    def under(self, *place: str | int) -> "InvalidInput":
        """Return the same error for input that lies at `place` in something larger."""
        return InvalidInput([Problem((*place, *problem.place), problem.message) for problem in self.problems])


def format_place(place: Place) -> str:
    """Write a place in the form `tasks[0].args`."""
    text = ""
    for part in place:
        if isinstance(part, int):
            text += f"[{part}]"
        else:
            text += f".{part}"
    return text.lstrip(".")


def unknown(kind: str, name: str, known: Collection[str]) -> str:
    """Say that `name` is unknown, with the nearest spelling or else the choices."""
    name = name[:200]
    message = f"unknown {kind} {name!r}"
    if not known:
        return f"{message}; there are none"
    nearest = get_close_matches(name, list(islice(known, _MAX_COMPARED)), n=1)
    if nearest:
        return f"{message}; did you mean {nearest[0]!r}?"
    choices = sorted(known)[:_MAX_LISTED]
    if len(known) > _MAX_LISTED:
        choices.append("...")
    return f"{message}; choose from {', '.join(choices)}"
