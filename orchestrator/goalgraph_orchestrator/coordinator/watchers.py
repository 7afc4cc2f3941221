"""Waking requests that wait for a goal to change, whichever replica changes it."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from goalgraph_orchestrator.coordinator.commit import Committed
from goalgraph_orchestrator.errors import StoreUnavailable
from goalgraph_orchestrator.store import queries
from goalgraph_orchestrator.store.database import Database

_POLL_SECONDS = 0.2
_MAX_POLLED_AT_ONCE = 5_000
_BUSY = ("planning", "running")


class Watchers:
    """Lives on the API's event loop."""

    def __init__(self, database: Database) -> None:
        self._database, self._loop = database, asyncio.get_running_loop()
        self._watchers: defaultdict[str, dict[asyncio.Event, bool]] = defaultdict(dict)
        self._versions: dict[str, int] = {}
        self.is_closing = False

    @contextmanager
    def watch(self, goal_id: str, *, every_change: bool) -> Iterator[asyncio.Event]:
        """Set on every change, or only when the goal ends or waits. Enter before reading, to miss nothing."""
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
        """It changes whenever the goal's watchers are woken."""
        return self._versions.get(goal_id)

    def on_commit(self, committed: Sequence[Committed]) -> None:
        changes = {
            each.goal.id: (each.goal.version, str(each.goal.state))
            for each in committed
            if (watchers := self._watchers.get(each.goal.id))
            and (each.goal.state not in _BUSY or any(list(watchers.values())))
        }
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
                with suppress(StoreUnavailable):
                    self._notify(await asyncio.to_thread(self._read, watched[start : start + _MAX_POLLED_AT_ONCE]))

    def _read(self, goal_ids: list[str]) -> dict[str, tuple[int, str]]:
        with self._database.read() as connection:
            return queries.versions(connection, goal_ids)

    def _notify(self, changes: dict[str, tuple[int, str]]) -> None:
        for goal_id, (version, state) in changes.items():
            if goal_id in self._watchers and self._versions.get(goal_id) != version:
                self._versions[goal_id] = version
                for changed, every_change in self._watchers[goal_id].items():
                    if every_change or state not in _BUSY:
                        changed.set()
