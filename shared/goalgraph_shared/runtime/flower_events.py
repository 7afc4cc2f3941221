"""What Flower would not learn from Celery: a running ticket's goal, and that a drained worker has gone."""

import asyncio
import threading
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from celery import Celery

from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.contracts.work import Report
from goalgraph_shared.runtime.attempt import Attempt
from goalgraph_shared.runtime.host import Handler

current_ticket: ContextVar[str] = ContextVar("ticket")

# A quicker attempt is named by its result before anyone could look, so it pays for no event.
_CAPTION_AFTER_SECONDS = 1.0
_FAREWELL_SECONDS = 1.0


class FlowerEvents:
    """Wraps a handler. Events go on threads that nothing waits for, because the broker may be away."""

    def __init__(self, handler: Handler, app: Celery, worker: str) -> None:
        self._handler, self._app, self._worker = handler, app, worker

    async def start(self) -> dict[str, list[ToolInfo]]:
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
