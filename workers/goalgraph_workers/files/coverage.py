"""How much of each file a task was shown, or had a tool work on."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from goalgraph_shared.contracts.files import Portion
from goalgraph_shared.contracts.work import Extent


def whole(path: str) -> Portion:
    return Portion(path, "file", start=0, stop=1, total=1)


def some_part(path: str) -> Portion:
    """A part whose place is not known, so that it never adds up to the whole with others."""
    return Portion(path, "file", start=0, stop=0, total=1)


def cut_after(portion: Portion, whole_lines: int) -> Portion:
    """What is left of a portion if only the first lines of the result that holds it were shown."""
    if portion.unit != "line":
        return some_part(portion.path)
    return replace(portion, stop=min(portion.stop, portion.start + whole_lines))


def extents(portions: Iterable[Portion]) -> dict[str, Extent]:
    """Portions add up only if they measure the file alike. A page's source has other lines than its text."""
    alike: dict[tuple[str, str, int], list[Portion]] = defaultdict(list)
    for portion in portions:
        alike[portion.path, portion.unit, portion.total].append(portion)
    found: dict[str, Extent] = {}
    for (path, _, total), group in alike.items():
        if _first_gap(group) >= total:
            found[path] = "whole"
        else:
            found.setdefault(path, "part")
    return found


def _first_gap(portions: list[Portion]) -> int:
    reached = 0
    for portion in sorted(portions, key=lambda each: each.start):
        if portion.start <= reached:
            reached = max(reached, portion.stop)
    return reached
