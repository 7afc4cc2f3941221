"""Telling Flower which goal a running ticket serves. A ticket itself names only a role."""

import asyncio
from contextlib import suppress
from contextvars import ContextVar

from celery import Celery

from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.contracts.work import Assignment, Report
from goalgraph_shared.runtime.attempt import Attempt
from goalgraph_shared.runtime.host import Handler

current_ticket: ContextVar[str] = ContextVar("ticket")

# A quicker attempt is named by its result before anyone could look, so it pays for no event.
_AFTER_SECONDS = 1.0


class Captioned:
    def __init__(self, handler: Handler, app: Celery, worker: str) -> None:
        self._handler, self._app, self._worker = handler, app, worker

    async def start(self) -> dict[str, list[ToolInfo]]:
        return await self._handler.start()

    async def stop(self) -> None:
        await self._handler.stop()

    async def run(self, attempt: Attempt) -> Report:
        loop = asyncio.get_running_loop()
        timer = loop.call_later(
            _AFTER_SECONDS, loop.run_in_executor, None, self._send, current_ticket.get(), attempt.assignment
        )
        try:
            return await self._handler.run(attempt)
        finally:
            timer.cancel()

    def _send(self, ticket: str, assignment: Assignment) -> None:
        with suppress(Exception), self._app.events.default_dispatcher(hostname=self._worker) as events:
            events.send("task-started", uuid=ticket, kwargs=f"goal {assignment.goal_id} task {assignment.task_id}")
