"""The stored keys in memory, so that checking one costs no query."""

import asyncio
import time

from goalgraph_orchestrator.store import keys
from goalgraph_orchestrator.store.database import Database
from goalgraph_orchestrator.store.keys import KeyRecord

_FRESH_SECONDS = 2.0
"""How long a key that was revoked on another replica may go on working here."""
_MIN_RELOAD_PAUSE_SECONDS = 0.25


class Keyring:
    """Lives on the API's event loop."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_hash: dict[str, KeyRecord] = {}
        self._read_at = float("-inf")
        self._reloading = asyncio.Lock()

    async def find(self, key_hash: str) -> KeyRecord | None:
        """None for a key that is unknown or revoked."""
        now = time.monotonic()
        if key_hash not in self._by_hash:
            await self.reload(now)  # Another replica may have just made it.
        elif now - self._read_at > _FRESH_SECONDS:
            await self.reload(now - _FRESH_SECONDS)
        return self._by_hash.get(key_hash)

    async def reload(self, since: float) -> None:
        """Hold the keys as of that moment or later. Callers share a query, so wrong keys cannot flood the database."""
        async with self._reloading:
            if self._read_at < since:
                await asyncio.sleep(max(0.0, self._read_at + _MIN_RELOAD_PAUSE_SECONDS - time.monotonic()))
                started = time.monotonic()
                self._by_hash = await asyncio.to_thread(self._read)
                self._read_at = started

    def _read(self) -> dict[str, KeyRecord]:
        with self._database.read() as connection:
            return {key.hash: key for key in keys.unrevoked(connection)}
