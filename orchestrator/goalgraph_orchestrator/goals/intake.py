"""Turning new goals away when there are too many. Work that was accepted is never refused."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from goalgraph_orchestrator.coordinator.committer import Committer
from goalgraph_orchestrator.errors import Overloaded
from goalgraph_orchestrator.reporting.metrics import Metrics
from goalgraph_orchestrator.store import commits, queries
from goalgraph_orchestrator.store.database import Connection
from goalgraph_orchestrator.store.stores import Stores

MAX_SUBMISSIONS_AT_ONCE = 128
"""For one tenant on one replica. Each holds its body in memory."""
_MAX_WAITING_COMMITS = 2_000


class Intake:
    """Lives on the API's event loop."""

    def __init__(self, stores: Stores, commits: Committer, metrics: Metrics) -> None:
        self._stores, self._commits, self._metrics = stores, commits, metrics
        self._under_way: Counter[str] = Counter()
        self._large: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def room_for_goal(
        self, tenant: str, idempotency_key: str | None = None, *, is_large: bool = False
    ) -> AsyncIterator[None]:
        """Enter before reading the body, and leave once the goal is stored. A tenant's large ones take turns."""
        stores, others = self._stores, self._under_way[tenant]
        self._under_way[tenant] += 1
        try:
            if others >= MAX_SUBMISSIONS_AT_ONCE or self._commits.waiting > _MAX_WAITING_COMMITS:
                raise Overloaded("the service is taking in all that it can; try again shortly")
            most = stores.settings.tenants[tenant].max_open_goals if tenant in stores.settings.tenants else None

            def is_full(connection: Connection) -> bool:
                is_repeat = idempotency_key and commits.goal_with_key(connection, tenant, idempotency_key)
                return not is_repeat and queries.open_goals(connection, tenant) + others >= (most or 0)

            if most is not None and await stores.read(is_full):
                raise Overloaded(
                    f"this tenant is at its limit of {most:,} open goals; wait for one to end, "
                    f"or raise the setting tenants.{tenant}.max_open_goals"
                )
            async with self._large[tenant] if is_large else nullcontext():
                yield
        except Overloaded:
            self._metrics.overloads.labels(tenant).inc()
            raise
        finally:
            self._under_way[tenant] -= 1
