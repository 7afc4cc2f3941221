"""What helps to decide about a call."""

from typing import Literal

from goalgraph_shared.contracts.base import Contract

OriginKind = Literal["goal", "trusted", "outside", "nowhere"]


class ArgumentOrigin(Contract):
    """Where an argument's value stands in what its chooser was shown."""

    kind: OriginKind
    source: str | None = None
    passage: str | None = None


class Verdict(Contract):
    """What a tool's approval rule said of a call."""

    asks: bool
    reason: str | None = None
