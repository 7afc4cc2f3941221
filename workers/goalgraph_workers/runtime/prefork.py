"""Celery's prefork pool: each slot is a process, with a host of its own."""

import mmap
import os
import signal
import threading
from typing import Any

from celery import signals

from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.settings import Settings
from goalgraph_shared.text import describe_error
from goalgraph_workers.runtime.handling import Handler
from goalgraph_workers.runtime.host import Host

_MAX_ERROR_BYTES = 4_096
_SEND_RESULT_SECONDS = 0.2


class ForkedHosts:
    """`redeem` runs in the children; `drain` and `close` run in the parent, which has no host."""

    def __init__(self, settings: Settings, handler: Handler, roles: list[str]) -> None:
        self._settings = settings
        self._handler = handler
        self._roles = roles
        self._host: Host | None = None
        self._is_stopping = False
        # Children drain when this pipe closes. A signal would not do, since Celery has a use for every one.
        self._drain_reader, writer = os.pipe()
        self._drain_writer = os.fdopen(writer, "wb", buffering=0)
        # A child that cannot start leaves its error for the parent in this shared memory.
        self._startup_error = mmap.mmap(-1, _MAX_ERROR_BYTES)
        signals.worker_process_init.connect(self._open_child, weak=False)
        signals.worker_process_shutdown.connect(self._close_child, weak=False)

    def redeem(self, role: str, ticket: str) -> str:
        if self._host is None or self._is_stopping:
            return "the worker is stopping"
        usual_handler = signal.signal(signal.SIGTERM, self._stop_after_task)
        try:
            return self._host.redeem(role, ticket)
        finally:
            signal.signal(signal.SIGTERM, usual_handler)
            if self._is_stopping:
                # The signal is repeated once Celery has had time to send the task's result to the parent.
                threading.Timer(_SEND_RESULT_SECONDS, os.kill, (os.getpid(), signal.SIGTERM)).start()

    def drain(self) -> None:
        self._drain_writer.close()

    def close(self) -> None:
        message = self._startup_error[:].rstrip(b"\0")
        if message:
            raise InvalidInput(message.decode(errors="replace"))

    def _open_child(self, **_: Any) -> None:
        self._drain_writer.close()
        try:
            self._host = Host(self._settings, self._handler, self._roles, 1)
        except Exception as error:
            self._stop_parent(error)
        else:
            threading.Thread(target=self._drain_with_parent, args=(self._host,), name="drain", daemon=True).start()

    def _stop_parent(self, error: Exception) -> None:
        """Celery would only log a child's failure to start, and keep a child that can run nothing."""
        message = str(error) if isinstance(error, InvalidInput) else describe_error(error)
        self._startup_error[:] = message.encode()[:_MAX_ERROR_BYTES].ljust(_MAX_ERROR_BYTES, b"\0")
        os.kill(os.getppid(), signal.SIGTERM)

    def _close_child(self, **_: Any) -> None:
        if self._host is not None:
            self._host.close()

    def _drain_with_parent(self, host: Host) -> None:
        os.read(self._drain_reader, 1)
        host.drain()

    def _stop_after_task(self, *_: object) -> None:
        self._is_stopping = True
        if self._host is not None:
            self._host.drain()
