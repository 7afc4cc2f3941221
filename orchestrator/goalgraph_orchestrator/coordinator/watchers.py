"""Waking requests that wait for a goal to change, whichever replica changes it."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from goalgraph_orchestrator.coordinator.batch import Committed
from goalgraph_orchestrator.engine.records import GoalRecord
from goalgraph_orchestrator.errors import StoreUnavailable
from goalgraph_orchestrator.store import queries
from goalgraph_orchestrator.store.database import Database
from goalgraph_orchestrator.store.queries import GoalVersion

_POLL_SECONDS = 0.2
_MAX_POLLED_AT_ONCE = 5_000
_BUSY = ("planning", "running")


class Watchers:
    """Only `on_commit` may be called from outside the API's event loop."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._loop = asyncio.get_running_loop()
        self._watchers: defaultdict[str, dict[asyncio.Event, bool]] = defaultdict(dict)
        """By goal, each watcher's event, and whether it wants every change."""
        self._versions: dict[str, int] = {}
        self.is_closing = False

    @contextmanager
    def watch(self, goal_id: str, *, every_change: bool) -> Iterator[asyncio.Event]:
        """The event is set on every change, or only when the goal ends or waits.

        Enter this before reading the goal, so that no change is missed.
        """
        changed = asyncio.Event()
        self._watchers[goal_id][changed] = every_change
        try:
            yield changed
        finally:
            del self._watchers[goal_id][changed]
            if not self._watchers[goal_id]:
                del self._watchers[goal_id]
                self._versions.pop(goal_id, None)

    def version_of(self, goal_id: str) -> int | None:
        """This number changes whenever the goal's watchers are woken."""
        return self._versions.get(goal_id)

    def on_commit(self, committed: Sequence[Committed]) -> None:
        watched = [each.goal for each in committed if self._would_wake_a_watcher(each.goal)]
        changes = {goal.id: GoalVersion(goal.version, goal.state) for goal in watched}
        if changes:
            self._loop.call_soon_threadsafe(self._notify, changes)

    def release_all(self) -> None:
        """Let every waiting request answer now, so that the server can stop."""
        self.is_closing = True
        for watchers in self._watchers.values():
            for changed in watchers:
                changed.set()

    async def poll_forever(self) -> None:
        """Other replicas' commits show only in the database."""
        while not self._database.is_sqlite:
            await asyncio.sleep(_POLL_SECONDS)
            watched = list(self._watchers)
            for start in range(0, len(watched), _MAX_POLLED_AT_ONCE):
                goal_ids = watched[start : start + _MAX_POLLED_AT_ONCE]
                with suppress(StoreUnavailable):
                    self._notify(await asyncio.to_thread(self._read, goal_ids))

    def _would_wake_a_watcher(self, goal: GoalRecord) -> bool:
        watchers = self._watchers.get(goal.id)
        if not watchers:
            return False
        # The values are copied, because the event loop may add a watcher meanwhile.
        return goal.state not in _BUSY or any(list(watchers.values()))

    def _read(self, goal_ids: list[str]) -> dict[str, GoalVersion]:
        with self._database.read() as connection:
            return queries.versions(connection, goal_ids)

    def _notify(self, changes: dict[str, GoalVersion]) -> None:
        for goal_id, (version, state) in changes.items():
            if goal_id not in self._watchers or self._versions.get(goal_id) == version:
                continue
            self._versions[goal_id] = version
            for changed, every_change in self._watchers[goal_id].items():
                if every_change or state not in _BUSY:
                    changed.set()
