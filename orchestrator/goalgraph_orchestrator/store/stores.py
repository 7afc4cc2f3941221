"""The database and the blobs together, for code that needs both and none of the running service."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import TypeVar

from goalgraph_orchestrator.errors import StoreUnavailable
from goalgraph_orchestrator.store.blobs import BlobStore
from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_shared.settings import Settings

Result = TypeVar("Result")
_PROBE_BYTES = 65_536


class Stores:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings = settings
        self.database = database
        self.blobs = BlobStore(settings, database)

    def require_room(self) -> None:
        """Try a write on each disk that the service uses, since a full disk shows in no other way."""
        for folder in self._local_folders():
            try:
                with suppress(FileNotFoundError), TemporaryFile(dir=folder) as file:
                    file.write(bytes(_PROBE_BYTES))
            except OSError as error:
                raise StoreUnavailable(f"a disk of the service takes no more: {error.strerror}") from None

    async def read(self, query: Callable[[Connection], Result]) -> Result:
        def run() -> Result:
            with self.database.read() as connection:
                return query(connection)

        return await asyncio.to_thread(run)

    async def write(self, change: Callable[[Connection], Result]) -> Result:
        """Use this for rows that belong to no goal. A goal changes only through the coordinator."""

        def run() -> Result:
            with self.database.write() as connection:
                return change(connection)

        return await asyncio.to_thread(run)

    def _local_folders(self) -> list[Path]:
        folders = []
        if self.database.file is not None:
            folders.append(self.database.file.parent)
        if self.blobs.folder is not None:
            folders.append(self.blobs.folder)
        return [*folders, Path(gettempdir())]
