"""How long goals and blobs are kept."""

from pydantic import Field

from goalgraph_shared.contracts.base import Contract, Written


class Retention(Written):
    """The `[retention]` table of the settings."""

    days: float | None = Field(None, ge=0)
    """How long a goal is kept after it has ended. Default: for ever."""
    interval_seconds: float = Field(3_600, gt=0)
    blob_grace_seconds: float = Field(3_600, gt=0)
    """How long a blob is kept after its last upload or reuse, though nothing refers to it."""


class Pruning(Written):
    older_than_days: float | None = Field(None, ge=0, le=36_500)
    """Default: the setting `retention.days`. With neither, only unused blobs are removed."""


class Pruned(Contract):
    goals: int
    blobs: int
    blob_bytes: int
