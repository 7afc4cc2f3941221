"""A goal's effects in words: what was undone, and what still stands."""

from collections.abc import Iterator, Sequence

from goalgraph.cli.terminal import one_line
from goalgraph_shared.contracts.views import EffectView
from goalgraph_shared.jsondata import as_text

_MAX_LISTED = 20
_STANDINGS = {
    "unknown": "may still stand",
    "open": "under way",
    "done": "still stands",
    "undone": "undone",
    "failed": "did not happen",
}
"""The order is that in which they are listed, so that a long list never hides what needs attention."""


def describe_effect(effect: EffectView) -> str:
    return f"{effect.tool}({one_line(as_text(effect.args))}) by {effect.task}: {effect.state}"


def effect_lines(effects: Sequence[EffectView]) -> Iterator[str]:
    for state, standing in _STANDINGS.items():
        in_state = [effect for effect in effects if effect.state == state]
        for effect in in_state[:_MAX_LISTED]:
            yield f"effect: {describe_effect(effect)}{_remark(effect, standing)}"
        if len(in_state) > _MAX_LISTED:
            yield f"effect: {len(in_state) - _MAX_LISTED:,} more are {state}; --json has them all"


def _remark(effect: EffectView, standing: str) -> str:
    if standing == effect.state:
        return ""
    if effect.abandoned:
        return f" ({standing}, though its work was dropped)"
    return f" ({standing})"
