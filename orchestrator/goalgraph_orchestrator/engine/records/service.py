"""The records that belong to a tenant, and to no one goal."""

from dataclasses import dataclass, field

from goalgraph_shared.contracts.operations import Scope
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.schedules import Run, Timing


@dataclass(slots=True)
class KeyRecord:
    id: str
    hash: str
    name: str
    tenant: str
    scopes: list[Scope]
    created_at: float
    created_by: str
    roles: list[str] | None = None
    expires_at: float | None = None
    revoked_at: float | None = None
    revoked_by: str | None = None

    def has_expired(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= now


@dataclass(slots=True)
class ScheduleRecord:
    tenant: str
    name: str
    timing: Timing
    submission: Value
    created_at: float
    """An interval counts from here."""
    created_by: str
    key_id: str | None = None
    """The key whose rights the schedule acts with. The admin key of the settings has no id."""
    is_paused: bool = False
    due_at: float | None = None
    """The earliest tick that has not been dealt with. A schedule that is paused or has stopped has none."""
    runs: list[Run] = field(default_factory=list)
