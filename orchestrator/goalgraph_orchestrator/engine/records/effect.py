"""One entry of a goal's ledger."""

from dataclasses import dataclass

from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.views import EffectState
from goalgraph_shared.contracts.work import Step


@dataclass(slots=True)
class EffectRecord:
    key: str
    task: str
    tool: str
    args: Value
    is_irreversible: bool
    state: EffectState
    token: str
    index: int
    revision: int
    created_at: float
    may_have_happened: bool = False
    """An earlier attempt was cut off in this idempotent call."""
    is_abandoned: bool = False
    """The round or the task that made it no longer counts."""
    outcome: Step | None = None
    callback_round: int | None = None
    """The round of its task in which it was deferred, or called back."""
    polled_since: float | None = None
    """When the call was made, if its result is still being looked for."""
