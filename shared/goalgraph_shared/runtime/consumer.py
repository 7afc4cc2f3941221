"""A Celery worker whose one task hands tickets to the host."""

import os
import socket
from typing import Any

from celery import Task, signals

from goalgraph_shared.celery_app import TICKET_TASK, create_app
from goalgraph_shared.connection import broker_url
from goalgraph_shared.runtime.host import AttemptFailed, Handler, Host
from goalgraph_shared.settings import Settings


def consume(settings: Settings, handler: Handler, roles: list[str], slots: int) -> int:
    """Serve the roles' queues until SIGTERM. Returns the exit code."""
    app = create_app(broker_url(settings))
    host = Host(settings, handler, roles, slots)

    @app.task(name=TICKET_TASK, bind=True, throws=(AttemptFailed,))
    def redeem(ticket: "Task[..., Any]", role: str) -> dict[str, Any] | None:
        return host.redeem(role, str(ticket.request.id))

    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_shutting_down.connect(lambda **_: host.drain(), weak=False)
    os.environ.setdefault("C_FORCE_ROOT", "1")  # Celery's worry about root is pickle, which is off.
    worker = app.Worker(
        hostname=f"{'+'.join(roles)}.{os.getpid()}@{socket.gethostname()}",
        queues=roles,
        pool_cls="threads",
        concurrency=slots,
        without_mingle=True,
        without_gossip=True,
        quiet=True,
    )
    try:
        worker.start()
    finally:
        host.drain()
        host.close()
    return int(worker.exitcode or 0)
