"""A Celery worker whose one task hands tickets to the host."""

import os
import socket
import warnings
from contextlib import suppress
from typing import Any, Literal

import celery.apps.worker
from celery import Task, signals
from celery.exceptions import SecurityWarning

from goalgraph_shared.celery_app import TICKET_TASK, create_app
from goalgraph_shared.collector import settle_collector
from goalgraph_shared.connection import broker_url
from goalgraph_shared.runtime.flower_events import FlowerEvents, current_ticket
from goalgraph_shared.runtime.host import AttemptFailed, Handler, Host
from goalgraph_shared.runtime.prefork import ForkedHosts
from goalgraph_shared.settings import Settings

PoolKind = Literal["threads", "prefork"]

_EVENT_HEARTBEAT_SECONDS = 10


def consume(settings: Settings, handler: Handler, roles: list[str], slots: int, pool: PoolKind = "threads") -> int:
    """Serve the roles' queues until SIGTERM. Returns the exit code."""
    app = create_app(broker_url(settings))
    name = f"{'+'.join(roles)}.{os.getpid()}@{socket.gethostname()}"
    handler = events = FlowerEvents(handler, app, name)
    host = ForkedHosts(settings, handler, roles) if pool == "prefork" else Host(settings, handler, roles, slots)

    @app.task(name=TICKET_TASK, bind=True, throws=(AttemptFailed,))
    def redeem(ticket: "Task[..., Any]", role: str) -> str:
        current_ticket.set(str(ticket.request.id))
        ended = host.redeem(role, current_ticket.get())
        return "goal {goal} task {task}: {outcome}".format_map(ended) if ended else "no task was left for this ticket"

    def show_life(**_: Any) -> None:
        """For a container's health check. Celery beats only while it is connected to the broker."""
        with suppress(OSError):
            (settings.home / "worker.alive").touch()

    _quieten_celery()
    signals.worker_shutting_down.connect(lambda **_: host.drain(), weak=False)
    signals.heartbeat_sent.connect(show_life, weak=False)
    worker = app.Worker(
        hostname=name,
        queues=roles,
        pool_cls=pool,
        concurrency=slots,
        heartbeat_interval=_EVENT_HEARTBEAT_SECONDS,
        without_mingle=True,
        without_gossip=True,
        quiet=True,
    )
    settle_collector()
    try:
        worker.start()
    finally:
        host.drain()
        host.close()
    events.say_farewell()
    return int(worker.exitcode or 0)


def _quieten_celery() -> None:
    """Its output would break up the JSON lines of the log."""
    signals.setup_logging.connect(lambda **_: None, weak=False)
    vars(celery.apps.worker)["safe_say"] = lambda *_, **__: None
    os.environ.setdefault("C_FORCE_ROOT", "1")  # Celery's worry about root is pickle, which is off.
    warnings.simplefilter("ignore", SecurityWarning)
