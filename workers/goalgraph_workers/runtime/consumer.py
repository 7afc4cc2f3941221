"""A Celery worker whose one task hands tickets to the host, and the events by which Flower sees it."""

import asyncio
import os
import socket
import threading
import time
import warnings
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, Literal

import celery._state
import celery.apps.worker
from celery import Celery, Task, signals
from celery.events import Event
from celery.exceptions import SecurityWarning
from celery.worker.consumer import Consumer

from goalgraph_shared.contracts.work import Report
from goalgraph_shared.process import settle_collector
from goalgraph_shared.process.addresses import broker_url
from goalgraph_shared.process.broker import TICKET_TASK, create_app
from goalgraph_shared.settings import Settings
from goalgraph_workers.runtime.attempt import Attempt
from goalgraph_workers.runtime.heartbeat import is_retired, replace_process
from goalgraph_workers.runtime.host import AttemptFailed, Ended, Handler, Host, Offer
from goalgraph_workers.runtime.prefork import ForkedHosts

PoolKind = Literal["threads", "prefork"]
_EVENT_HEARTBEAT_SECONDS = 10
_GATHER_SECONDS = 0.1
current_ticket: ContextVar[str] = ContextVar("ticket")
# A quicker attempt is named by its result before anyone could look, so it pays for no event.
_CAPTION_AFTER_SECONDS = 1.0
_FAREWELL_SECONDS = 1.0


def consume(settings: Settings, handler: Handler, roles: list[str], slots: int, pool: PoolKind = "threads") -> int:
    """Serve the roles' queues until SIGTERM. Returns the exit code."""
    app, yield_to_users_app = create_app(broker_url(settings)), partial(_yield_to, celery._state.get_current_app())
    yield_to_users_app()
    signals.worker_process_init.connect(yield_to_users_app, weak=False)
    app.conf.worker_consumer = f"{__name__}:BatchingConsumer"
    name = f"{'+'.join(roles)}.{os.getpid()}@{socket.gethostname()}"
    handler = events = FlowerEvents(handler, app, name)
    host = (
        ForkedHosts(settings, handler, roles)
        if pool == "prefork"
        else Host(settings, handler, roles, slots, events.announce)
    )

    @app.task(name=TICKET_TASK, bind=True, shared=False, throws=(AttemptFailed,))
    def redeem(ticket: "Task[..., Any]", role: str) -> str:
        current_ticket.set(str(ticket.request.id))
        return host.redeem(role, current_ticket.get())

    def show_life(**_: Any) -> None:
        """For a container's health check. Celery beats only while it is connected to the broker."""
        with suppress(OSError):
            (settings.home / "worker.alive").touch()

    for shared in set(app.tasks) - {TICKET_TASK}:
        del app.tasks[shared]  # Celery gives every app every task, but our broker must not be able to start them.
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
    events.consumer = worker.consumer  # type: ignore[attr-defined]
    yield_to_users_app()
    settle_collector()
    try:
        worker.start()
    finally:
        host.drain()
        host.close()
    events.say_farewell()
    if is_retired.is_set():
        replace_process()
    return int(worker.exitcode or 0)


def _yield_to(users_app: Celery, **_: Any) -> None:
    """Tools run in threads of their own, which know only the default app. They may wait for its tasks."""
    users_app.set_current()
    users_app.set_default()
    celery._state._set_task_join_will_block(False)  # type: ignore[attr-defined]


def _quieten_celery() -> None:
    """Its output would break up the JSON lines of the log."""
    signals.setup_logging.connect(lambda **_: None, weak=False)
    vars(celery.apps.worker)["safe_say"] = lambda *_, **__: None
    os.environ.setdefault("C_FORCE_ROOT", "1")  # Celery's worry about root is pickle, which is off.
    warnings.simplefilter("ignore", SecurityWarning)


class BatchingConsumer(Consumer):
    """Celery publishes each of a task's three events at once, which costs more than a short task does."""

    hub: Any
    event_dispatcher: Any
    _is_flush_due = False

    def on_send_event_buffered(self) -> None:  # type: ignore[override]
        # Each event must still wake the hub: nothing else tells it that a full pool has a slot again.
        if self.hub:
            self.hub.call_soon(self._gather)

    def on_ready(self) -> None:
        self._is_flush_due = False  # A reconnect cancels the hub's timers.
        super().on_ready()

    def shutdown(self) -> None:
        # The hub has stopped, and Flower would show the last tasks as still running.
        with suppress(Exception):
            self._flush_gathered()
        super().shutdown()

    def _gather(self) -> None:
        if not self._is_flush_due:
            self._is_flush_due = True
            self.hub.call_later(_GATHER_SECONDS, self._flush_gathered)

    def _flush_gathered(self) -> None:
        self._is_flush_due = False
        if self.event_dispatcher:
            self.event_dispatcher.flush()


class FlowerEvents:
    """Wraps a handler. Events go on threads that nothing waits for, because the broker may be away."""

    def __init__(self, handler: Handler, app: Celery, worker: str) -> None:
        self._handler, self._app, self._worker = handler, app, worker
        self.consumer: Any = None

    async def start(self) -> Offer:
        return await self._handler.start()

    async def stop(self) -> None:
        await self._handler.stop()

    async def run(self, attempt: Attempt) -> Report:
        caption = f"goal {attempt.assignment.goal_id} task {attempt.assignment.task_id}"
        fields = {"uuid": current_ticket.get(), "kwargs": caption}
        timer = asyncio.get_running_loop().call_later(_CAPTION_AFTER_SECONDS, self._send, "task-started", fields)
        try:
            return await self._handler.run(attempt)
        finally:
            timer.cancel()

    def announce(self, ended: Ended) -> None:
        """An attempt that came with no ticket of its own, in the events that Celery would have sent."""
        if (dispatcher := self.consumer.event_dispatcher) is None or not dispatcher.enabled:
            return
        ticket = {"uuid": f"{ended.ticket}-eager", "name": TICKET_TASK, "args": repr((ended.role,)), "kwargs": "{}"}
        outcome = (
            {"exception": f"AttemptFailed({ended.caption!r})"} if ended.has_failed else {"result": repr(ended.caption)}
        )
        now, common = (
            time.time(),
            {"hostname": self._worker, "pid": os.getpid(), "clock": dispatcher.clock.forward(), **ticket},
        )
        # Straight into the buffer: a send may flush it, which would block the event loop on the broker.
        dispatcher._group_buffer["task"] += [
            Event("task-received", common, timestamp=now - ended.seconds),
            Event("task-started", common, timestamp=now - ended.seconds),
            Event("task-failed" if ended.has_failed else "task-succeeded", common | outcome, runtime=ended.seconds),
        ]
        self.consumer.on_send_event_buffered()

    def say_farewell(self) -> None:
        """Celery says this before it drains, and the last results then make the worker look alive again."""
        self._send("worker-offline", {"active": 0}).join(_FAREWELL_SECONDS)

    def _send(self, event: str, fields: dict[str, Any]) -> threading.Thread:
        def send() -> None:
            with suppress(Exception), self._app.events.default_dispatcher(hostname=self._worker) as events:
                events.send(event, **fields)

        thread = threading.Thread(target=send, name="flower-event", daemon=True)
        thread.start()
        return thread
