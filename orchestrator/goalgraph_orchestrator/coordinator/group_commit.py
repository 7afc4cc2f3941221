"""Commands that arrive while a commit is under way share the next one."""

import asyncio
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from goalgraph_orchestrator.coordinator.commands import Change, Command
from goalgraph_orchestrator.coordinator.coordinator import Coordinator
from goalgraph_orchestrator.coordinator.transitions.graph import Graph

Result = TypeVar("Result")

_MAX_BATCH = 500


class GroupCommit:
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self._waiting: queue.SimpleQueue[tuple[Sequence[Command], Future[list[Any]]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._commit_forever, name="coordinator", daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return self._waiting.qsize()

    def submit(self, commands: Sequence[Command]) -> Future[list[Any]]:
        """For each command its result, or its exception."""
        future: Future[list[Any]] = Future()
        future.set_running_or_notify_cancel()  # A caller that goes away does not take its command back.
        self._waiting.put((commands, future))
        return future

    async def run(self, command: Command) -> Any:
        [result] = await asyncio.wrap_future(self.submit([command]))
        if isinstance(result, Exception):
            raise result
        return result

    async def change(self, goal_id: str, transition: Callable[[Graph], Result], tenant: str | None = None) -> Result:
        result: Result = await self.run(Change(goal_id, transition, tenant))
        return result

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join(10)

    def _commit_forever(self) -> None:
        while (first := self._waiting.get()) is not None:
            batch, commands = [first], list(first[0])
            while len(commands) < _MAX_BATCH and not self._waiting.empty():
                if (more := self._waiting.get()) is None:
                    self._waiting.put(None)
                    break
                batch.append(more)
                commands += more[0]
            results = iter(self._coordinator.execute(commands))
            for own, future in batch:
                future.set_result([next(results) for _ in own])
