"""What a task produced, before its checks."""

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
    """The last tool calls in a line each, for a failure report."""
    return [
        f"{step.name}({shorten(as_text(step.args.inline), 200) if step.args and not step.args.blob else '…'})"
        + (f": {shorten(step.error, 200)}" if step.error else "")
        for step in steps[-_MAX_TRIED:]
    ]
