"""Threads for blocking work, in lanes, so that one kind of work or one tenant never takes them all.

A request enters its lane once. From then on `asyncio.to_thread` runs there, because `Lanes` is the loop's executor.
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
"""Each may hold a database connection, and some must be left for the service."""
_lane: ContextVar[tuple[str | None, Kind]] = ContextVar("lane", default=(None, "service"))


def enter(tenant: str | None, kind: Kind) -> None:
    _lane.set((tenant, kind))


class Lanes(ThreadPoolExecutor):
    def __init__(self) -> None:
        super().__init__(1)
        self._pools: dict[tuple[str | None, Kind], ThreadPoolExecutor] = {}
        self._tenants_room = threading.Semaphore(_MAX_FOR_ALL_TENANTS)

    def submit(self, work: Callable[..., Result], /, *arguments: Any, **options: Any) -> Future[Result]:
        tenant, kind = lane = _lane.get()
        if lane not in self._pools:
            self._pools[lane] = ThreadPoolExecutor(_THREADS[kind], thread_name_prefix=kind)
        job = partial(work, *arguments, **options)
        return self._pools[lane].submit(job if tenant is None else partial(self._with_room, job))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for pool in list(self._pools.values()):
            pool.shutdown(wait, cancel_futures=cancel_futures)

    def _with_room(self, job: Callable[[], Result]) -> Result:
        with self._tenants_room:
            return job()
