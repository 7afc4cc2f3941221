"""Running the API and the coordinator as one process."""

import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import structlog
import uvicorn
from fastapi import FastAPI
from filelock import FileLock, Timeout
from pydantic import SecretStr

from goalgraph_orchestrator.api.app import create_app
from goalgraph_orchestrator.api.shortcut import Shortcut
from goalgraph_orchestrator.service import check_settings
from goalgraph_orchestrator.store.database import Database, Disconnected
from goalgraph_orchestrator.store.schema import migrate
from goalgraph_shared.collector import settle_collector
from goalgraph_shared.home import Home
from goalgraph_shared.ports import listen
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.settings import Settings
from goalgraph_shared.tracing import configure_traces

log = structlog.get_logger()

_KEEP_ALIVE_SECONDS = 75
_SHUTDOWN_SECONDS = 10


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        self._app = app
        config = uvicorn.Config(
            Shortcut(app),
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        settle_collector()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._app.state.service.watchers.release_all()
        await super().shutdown(sockets)
        self._captured_signals.clear()  # Uvicorn would raise them again, and exit as if it had been killed.


def serve(settings: Settings, expected_roles: Sequence[str] = ()) -> None:
    check_settings(settings)
    configure_traces(settings.trace_url, "serve")
    if settings.admin_key is None:
        settings = settings.model_copy(update={"admin_key": SecretStr(Home(settings.home).secret("admin.key"))})
        log.info("the admin key is in a file", path=str(settings.home / "admin.key"))
    database = Database(settings.database)
    with _sole_server(database), listen(settings.host, settings.port, "--port") as listener:
        _migrate_when_reachable(database)
        log.info("serving", host=settings.host, port=listener.getsockname()[1])
        _Server(create_app(settings, database, expected_roles)).run([listener])
    database.close()


@contextmanager
def _sole_server(database: Database) -> Iterator[None]:
    if database.file is None:
        yield
        return
    lock = FileLock(f"{database.file.resolve()}.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise InvalidInput(
            f"another `serve` is using {database.file}, and SQLite takes only one; stop that one, "
            "or set GOALGRAPH_DATABASE_URL to a PostgreSQL to run several"
        ) from None
    try:
        yield
    finally:
        lock.release()


def _migrate_when_reachable(database: Database) -> None:
    """Processes start in any order, the database among them."""
    while True:
        try:
            migrate(database)
            database.sync_clock()
            return
        except Disconnected as error:
            log.warning("waiting for the database", reason=str(error))
            time.sleep(1)
