"""The threads that commit: one for all that is quick, in batches, and one on the side for bulky changes."""

import asyncio
import queue
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from goalgraph_orchestrator.coordinator.commit import Change, Command, Coordinator, Routine, goal_named
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.errors import Bulky, StoreUnavailable
from goalgraph_shared.contracts.protocol import Claim

Result = TypeVar("Result")
MAX_EVENTS = 2_000
"""About a tenth of a second's work. More than that for one goal is done on the side."""
_MAX_BATCH = 500


class Committer:
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self._waiting: queue.SimpleQueue[tuple[Sequence[Command], Future[list[Any]]] | None] = queue.SimpleQueue()
        self._lock, self._is_closed = threading.Lock(), False
        self._side = ThreadPoolExecutor(1, thread_name_prefix="bulky")
        self._side_jobs: Counter[str] = Counter()
        self._thread = threading.Thread(target=self._commit_forever, name="coordinator", daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return self._waiting.qsize()

    def submit(self, commands: Sequence[Command]) -> Future[list[Any]]:
        """For each command its result, or its exception."""
        future: Future[list[Any]] = Future()
        future.set_running_or_notify_cancel()  # A caller that goes away does not take its command back.
        with self._lock:
            if self._is_closed:  # A thread that waits for the result would keep the process from ending.
                future.set_result([StoreUnavailable("the service is stopping")] * len(commands))
            else:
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
        with self._lock:
            self._is_closed = True
            self._waiting.put(None)
        self._thread.join(10)
        self._side.shutdown()

    def _commit_forever(self) -> None:
        while (first := self._waiting.get()) is not None:
            batch, commands = [first], list(first[0])
            while len(commands) < _MAX_BATCH and not self._waiting.empty():
                if (more := self._waiting.get()) is None:
                    self._waiting.put(None)
                    break
                batch.append(more)
                commands += more[0]
            busy = self._coordinator.busy
            free = [command for command in commands if goal_named(command) not in busy]
            done = iter(self._coordinator.execute(free, MAX_EVENTS) if free else ())
            for own, future in batch:
                results = [Bulky(name) if (name := goal_named(each) or "") in busy else next(done) for each in own]
                self._answer(own, results, future)

    def _answer(self, commands: Sequence[Command], results: list[Any], future: Future[list[Any]]) -> None:
        """Workers and timers are told to come again, since a request of theirs holds many goals. People wait."""
        later: dict[int, Future[Any]] = {}
        for place, (command, result) in enumerate(zip(commands, results, strict=True)):
            if not isinstance(result, Bulky):
                continue
            if not isinstance(command, Claim | Routine):
                later[place] = self._on_the_side(result.goal_id, command)
            elif result.goal_id not in self._coordinator.busy:
                load = Routine(result.goal_id, lambda _: None)
                self._on_the_side(result.goal_id, load if isinstance(command, Claim) else command)
        if not later:
            future.set_result(results)
            return
        later[max(later)].add_done_callback(
            lambda _: future.set_result(
                [later[at].result() if at in later else each for at, each in enumerate(results)]
            )
        )

    def _on_the_side(self, goal_id: str, command: Command) -> Future[Any]:
        def execute() -> Any:
            try:
                return self._coordinator.execute([command])[0]
            finally:
                self._count(goal_id, -1)

        self._count(goal_id, 1)
        return self._side.submit(execute)

    def _count(self, goal_id: str, change: int) -> None:
        with self._lock:
            self._side_jobs += Counter({goal_id: change})
            self._coordinator.busy = frozenset(self._side_jobs)
