"""Where `up` reports its pools and collects what `scale` asked for.

It is not stored: the pools live and die with `up`, which reports again to a restarted `serve`.
"""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress

from fastapi import FastAPI

from goalgraph_orchestrator.errors import Conflict
from goalgraph_shared.contracts.queues import PoolReport, PoolState

_OBEY_SECONDS = 10.0


class PoolBoard:
    def __init__(self) -> None:
        self.orders: dict[str, int | None] = {}
        self.version = secrets.token_hex(8)
        self._pools: dict[str, PoolState] = {}
        self._good_until = 0.0
        self._changed = asyncio.Condition()

    @property
    def pools(self) -> dict[str, PoolState]:
        return self._pools if time.monotonic() < self._good_until else {}

    async def take_report(self, report: PoolReport) -> None:
        """Returns when there are orders or a newer report, or when the report's wait is over."""
        self._pools, self._good_until = report.pools, time.monotonic() + report.wait_seconds + _OBEY_SECONDS
        if report.obeyed == self.version:
            self.orders = {}
        await self._announce_and_wait(lambda: bool(self.orders) or self._pools is not report.pools, report.wait_seconds)

    async def scale(self, role: str, processes: int | None) -> None:
        """Returns once `up` has obeyed."""
        if role not in self.pools:
            raise Conflict(
                f"the pool of {role!r} is not run by `goalgraph up`; start or stop `goalgraph worker --role {role}` "
                f"processes, or use `docker compose up --detach --scale {role}=N`"
            )
        self.orders, self.version = {**self.orders, role: processes}, secrets.token_hex(8)
        await self._announce_and_wait(lambda: role not in self.orders, _OBEY_SECONDS)

    async def _announce_and_wait(self, condition: Callable[[], bool], seconds: float) -> None:
        async with self._changed:
            self._changed.notify_all()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._changed.wait_for(condition)


def board_of(app: FastAPI) -> PoolBoard:
    if not hasattr(app.state, "pool_board"):
        app.state.pool_board = PoolBoard()
    board: PoolBoard = app.state.pool_board
    return board
