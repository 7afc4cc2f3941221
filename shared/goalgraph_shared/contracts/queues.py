"""Queues and pools: what the API shows, and what `up` and `serve` tell each other."""

from pydantic import Field

from goalgraph_shared.contracts.base import Contract, Written
from goalgraph_shared.contracts.views import Page

MAX_PROCESSES = 64


class QueueView(Contract):
    role: str
    ready: int
    """Tasks whose inputs exist, and that have not started."""
    claimable: int
    """The ready tasks that no `max_running` holds back."""
    running: int
    oldest_wait_seconds: float
    """Of the ready tasks; 0 if there are none."""
    workers: int
    slots: int
    processes: int | None = None
    """How many `up` keeps running. Null for a pool that something else runs."""
    scalable: bool = False
    autoscaled: bool = False


class Queues(Page[QueueView]):
    flower_url: str | None = None


class Scale(Written):
    processes: int | None = Field(ge=0, le=MAX_PROCESSES, strict=True)
    """Null returns to the role's `min_processes` and `max_processes`."""


class PoolState(Contract):
    processes: int
    autoscaled: bool


class PoolReport(Written):
    pools: dict[str, PoolState]
    obeyed: str | None = None
    """The version of the last orders that were carried out."""
    wait_seconds: float = Field(ge=0, le=60)


class PoolOrders(Contract):
    version: str
    processes: dict[str, int | None]
    queues: list[QueueView]
    busy_workers: list[str]
