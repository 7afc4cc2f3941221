"""The real store, with a clock that is set and commits that can be made to fail."""

from contextlib import contextmanager

from sqlalchemy import delete

from goalgraph_orchestrator.errors import StoreUnavailable
from goalgraph_orchestrator.store.database import Database, Disconnected
from goalgraph_orchestrator.store.schema import migrate
from goalgraph_orchestrator.store.tables import goals, workers
from goalgraph_shared.jsondata import content_hash


class Crash(BaseException):
    """The replica dies on the spot."""


FAULTS = {
    "commit refused": (False, StoreUnavailable),
    "connection lost before the commit": (False, Disconnected),
    "crash before the commit": (False, Crash),
    "committed, but reported failure": (True, StoreUnavailable),
    "connection lost after the commit": (True, Disconnected),
    "crash after the commit": (True, Crash),
}


class FaultyDatabase(Database):
    def __init__(self, url):
        super().__init__(url)
        self.time, self.next_fault, self.is_down = 0.0, None, False
        migrate(self)
        if self.is_sqlite:
            with self.read() as connection:  # One thread, so the pool has this one connection.
                connection.exec_driver_sql("PRAGMA synchronous=OFF")

    def now(self):
        return self.time() if callable(self.time) else self.time

    def sync_clock(self):
        """The clock is the test's."""

    def empty(self):
        self.next_fault, self.is_down = None, False
        with self.write() as connection:
            connection.execute(delete(goals))
            connection.execute(delete(workers))

    @contextmanager
    def read(self):
        if self.is_down:
            raise Disconnected("the database is down")
        with super().read() as connection:
            yield connection

    @contextmanager
    def write(self, *arguments, **options):
        fault, self.next_fault = self.next_fault, None
        is_committed, error = FAULTS[fault] if fault else (True, None)
        with super().write(*arguments, **options) as connection:
            yield connection
            if not is_committed:
                raise error(fault)
        if error:
            raise error(fault)


class MemoryBlobs:
    def __init__(self):
        self._blobs = {}

    def of(self, _tenant):
        return self

    def get(self, name):
        return self._blobs[name]

    def chunks(self, name):
        yield self._blobs[name]

    def put(self, content):
        self._blobs[name := content_hash(content)] = content
        return name

    def size(self, name):
        return len(self._blobs[name]) if name in self._blobs else None
