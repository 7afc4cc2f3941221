"""Turning new goals away when there are too many. Work that was accepted is never refused."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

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
    """Use the intake only on the API's event loop."""

    def __init__(self, stores: Stores, commits: Committer, metrics: Metrics) -> None:
        self._stores = stores
        self._commits = commits
        self._metrics = metrics
        self._under_way: Counter[str] = Counter()
        self._one_large_submission: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def room_for_goal(
        self, tenant: str, idempotency_key: str | None = None, *, is_large: bool = False
    ) -> AsyncIterator[None]:
        """Enter before reading the body, and leave once the goal is stored. A tenant's large submissions take turns."""
        others = self._under_way[tenant]
        self._under_way[tenant] += 1
        try:
            if others >= MAX_SUBMISSIONS_AT_ONCE or self._commits.waiting > _MAX_WAITING_COMMITS:
                raise Overloaded("the service is taking in all that it can; try again shortly")
            await self._require_below_open_goal_limit(tenant, idempotency_key, others)
            if is_large:
                async with self._one_large_submission[tenant]:
                    yield
            else:
                yield
        except Overloaded:
            self._metrics.overloads.labels(tenant).inc()
            raise
        finally:
            self._under_way[tenant] -= 1

    async def _require_below_open_goal_limit(self, tenant: str, idempotency_key: str | None, under_way: int) -> None:
        settings = self._stores.settings.tenants.get(tenant)
        if settings is None or settings.max_open_goals is None:
            return
        most = settings.max_open_goals

        def is_full(connection: Connection) -> bool:
            if idempotency_key and commits.goal_with_key(connection, tenant, idempotency_key):
                return False  # A submission that is sent again makes no new goal.
            return queries.open_goals(connection, tenant) + under_way >= most

        if await self._stores.read(is_full):
            raise Overloaded(
                f"this tenant is at its limit of {most:,} open goals; wait for one to end, "
                f"or raise the setting tenants.{tenant}.max_open_goals"
            )
