"""Threads for blocking work, in separate pools, so that one kind of work or one tenant never takes them all.

A request chooses its pool once. From then on its calls of `asyncio.to_thread` run there, because `ThreadPools` is
the event loop's executor.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from typing import Any, Literal, TypeVar

Result = TypeVar("Result")
Kind = Literal["service", "heartbeats", "work", "requests", "bulk"]

_THREADS: dict[Kind, int] = {"service": 4, "heartbeats": 2, "work": 6, "requests": 4, "bulk": 1}
_MAX_FOR_ALL_TENANTS = 12
"""Each of the tenants' threads may hold a database connection, and some connections must be left for the service."""
_chosen: ContextVar[tuple[str | None, Kind]] = ContextVar("thread_pool", default=(None, "service"))


def choose(tenant: str | None, kind: Kind) -> None:
    """Run the rest of this request's blocking work in this pool. The service's own pools have no tenant."""
    _chosen.set((tenant, kind))


class ThreadPools(ThreadPoolExecutor):
    """asyncio accepts only a `ThreadPoolExecutor` as its executor. This one uses no thread of its own."""

    def __init__(self) -> None:
        super().__init__(1)
        self._pools: dict[tuple[str | None, Kind], ThreadPoolExecutor] = {}
        self._tenant_slots = threading.Semaphore(_MAX_FOR_ALL_TENANTS)

    def submit(self, work: Callable[..., Result], /, *arguments: Any, **options: Any) -> Future[Result]:
        tenant, kind = _chosen.get()
        if (tenant, kind) not in self._pools:
            self._pools[tenant, kind] = ThreadPoolExecutor(_THREADS[kind], thread_name_prefix=kind)
        pool = self._pools[tenant, kind]
        job = partial(work, *arguments, **options)
        if tenant is None:
            return pool.submit(job)
        return pool.submit(self._run_in_tenant_slot, job)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for pool in list(self._pools.values()):
            pool.shutdown(wait, cancel_futures=cancel_futures)

    def _run_in_tenant_slot(self, job: Callable[[], Result]) -> Result:
        with self._tenant_slots:
            return job()
