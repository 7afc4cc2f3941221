"""The threads that commit: one for all that is quick, in batches, and one on the side for large changes."""

import asyncio
import queue
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from goalgraph_orchestrator.coordinator.commands import Change, Command, SystemChange, goal_named, is_repeated_by_sender
from goalgraph_orchestrator.coordinator.commit import Coordinator
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.errors import NeedsSideThread, StoreUnavailable
from goalgraph_shared.contracts.protocol import Claim

Result = TypeVar("Result")

MAX_EVENTS = 2_000
"""This many events are about a tenth of a second's work. More than that for one goal is done on the side."""
_MAX_BATCH = 500
_CLOSE_SECONDS = 10


class _Job(NamedTuple):
    """One caller's commands, and the future that gets their results."""

    commands: Sequence[Command]
    future: Future[list[Any]]


class Committer:
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self._waiting: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        """None in this queue stops the thread."""
        self._lock = threading.Lock()
        self._is_closed = False
        self._side_thread = ThreadPoolExecutor(1, thread_name_prefix="side")
        self._side_jobs: Counter[str] = Counter()
        self._thread = threading.Thread(target=self._commit_forever, name="coordinator", daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return self._waiting.qsize()

    def submit(self, commands: Sequence[Command]) -> Future[list[Any]]:
        """The future gets, for each command, its result or its exception."""
        future: Future[list[Any]] = Future()
        future.set_running_or_notify_cancel()  # A caller that goes away does not take its commands back.
        with self._lock:
            if self._is_closed:  # A thread that waited for the result would keep the process from ending.
                future.set_result([StoreUnavailable("the service is stopping")] * len(commands))
            else:
                self._waiting.put(_Job(commands, future))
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
        self._thread.join(_CLOSE_SECONDS)
        self._side_thread.shutdown()

    def _commit_forever(self) -> None:
        while jobs := self._take_jobs():
            results = iter(self._execute([command for job in jobs for command in job.commands]))
            for job in jobs:
                self._answer(job, [next(results) for _ in job.commands])

    def _take_jobs(self) -> list[_Job]:
        """Wait for a job, and take along those that are waiting behind it. There are none once we are closed."""
        jobs: list[_Job] = []
        size = 0
        while (job := self._waiting.get()) is not None:
            jobs.append(job)
            size += len(job.commands)
            if size >= _MAX_BATCH or self._waiting.empty():
                return jobs
        self._waiting.put(None)  # The next call must meet the end too.
        return jobs

    def _execute(self, commands: list[Command]) -> list[Any]:
        """Commit all the commands but those whose goal the side thread has."""
        on_the_side = self._coordinator.goals_on_the_side
        results: list[Any] = [None] * len(commands)
        free: dict[int, Command] = {}
        for place, command in enumerate(commands):
            goal_id = goal_named(command)
            if goal_id is not None and goal_id in on_the_side:
                results[place] = NeedsSideThread(goal_id)
            else:
                free[place] = command
        if free:
            for place, result in zip(free, self._coordinator.execute(list(free.values()), MAX_EVENTS), strict=True):
                results[place] = result
        return results

    def _answer(self, job: _Job, results: list[Any]) -> None:
        """A person waits for the side thread. Workers and timers come again, as a job of theirs spans many goals."""
        awaited: dict[int, Future[Any]] = {}
        for place, (command, result) in enumerate(zip(job.commands, results, strict=True)):
            if not isinstance(result, NeedsSideThread):
                continue
            if is_repeated_by_sender(command):
                self._prepare_for_repeat(result.goal_id, command)
            else:
                awaited[place] = self._run_on_the_side(result.goal_id, command)
        if not awaited:
            job.future.set_result(results)
            return

        def answer_now(_: Future[Any]) -> None:
            for place, future in awaited.items():
                results[place] = future.result()
            job.future.set_result(results)

        # The side thread works in order, so the others are done when the last one is.
        awaited[max(awaited)].add_done_callback(answer_now)

    def _prepare_for_repeat(self, goal_id: str, command: Command) -> None:
        """Do the large work now, so that the command is quick when it comes again."""
        if goal_id in self._coordinator.goals_on_the_side:
            return
        if isinstance(command, Claim):
            # Nobody would receive the assignment, so the goal is only loaded.
            command = SystemChange(goal_id, lambda _: None)
        self._run_on_the_side(goal_id, command)

    def _run_on_the_side(self, goal_id: str, command: Command) -> Future[Any]:
        def execute() -> Any:
            try:
                return self._coordinator.execute([command])[0]
            finally:
                self._count_side_jobs(goal_id, -1)

        self._count_side_jobs(goal_id, 1)
        return self._side_thread.submit(execute)

    def _count_side_jobs(self, goal_id: str, change: int) -> None:
        with self._lock:
            self._side_jobs += Counter({goal_id: change})  # Adding counters drops the goals that reach zero.
            self._coordinator.goals_on_the_side = frozenset(self._side_jobs)
