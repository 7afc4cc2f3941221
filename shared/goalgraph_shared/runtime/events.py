"""Celery's consumer, sending Flower's events in batches."""

from contextlib import suppress
from typing import Any

from celery.worker.consumer import Consumer

_GATHER_SECONDS = 0.1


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
