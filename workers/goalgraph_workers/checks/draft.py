"""What a task produced, before its checks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from goalgraph_shared.contracts.outcome import Source, Value
from goalgraph_shared.contracts.work import Step
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.text import shorten

_MAX_TRIED = 12


@dataclass
class Draft:
    output: Any = None
    stored: Value | None = None
    sources: list[Source] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    finding: str | None = None
    question: str | None = None
    call: str | None = None
    is_not_found: bool = False
    """The output only says that the sources are silent, so there is nothing to quote."""
    claimed_files: list[str] = field(default_factory=list)
    claimed_commands: list[str] = field(default_factory=list)

    def tried(self, steps: list[Step]) -> list[str]:
        return [*describe_steps(steps), f"gave {shorten(as_text(self.output), 500)}"]


def describe_steps(steps: list[Step]) -> list[str]:
    """Describe the last tool calls in a line each, for a failure report."""
    return [_describe_step(step) for step in steps[-_MAX_TRIED:]]


def _describe_step(step: Step) -> str:
    args = "…"
    if step.args is not None and step.args.blob is None:
        args = shorten(as_text(step.args.inline), 200)
    if step.error:
        return f"{step.name}({args}): {shorten(step.error, 200)}"
    return f"{step.name}({args})"


def texts_in(data: Any) -> Iterator[str]:
    """Yield every string among the values of some JSON data."""
    if isinstance(data, dict):
        data = list(data.values())
    if isinstance(data, list):
        for each in data:
            yield from texts_in(each)
    elif isinstance(data, str):
        yield data
