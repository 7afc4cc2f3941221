"""Threads for sync tools. A thread cannot be stopped, so one that hangs is left behind and counted."""

import asyncio
import contextvars
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")
LeftBehind = Callable[[asyncio.Future[Result]], None]

_GRACE_SECONDS = 2  # A call that is merely finishing should not count as lost.


class ToolThreads:
    """Unlike the standard pool, this one has no ceiling and does not keep the process from exiting."""

    def __init__(self, max_lost: int, on_too_many_lost: Callable[[], None]) -> None:
        self._max_lost = max_lost
        self._on_too_many_lost = on_too_many_lost
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._lost: set[Future[Any]] = set()

    async def run(self, function: Callable[[], Result], on_left_behind: LeftBehind[Result] | None = None) -> Result:
        """Run a function in a thread. If the caller is cancelled first, `on_left_behind` gets the outcome to come."""
        future: Future[Result] = Future()
        context = contextvars.copy_context()
        self._jobs.put((future, lambda: context.run(function)))
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._work, name="tool", daemon=True).start()
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            if not future.cancel():
                self._abandon(future)
                if on_left_behind is not None:
                    on_left_behind(asyncio.wrap_future(future))
            raise

    def _abandon(self, future: Future[Result]) -> None:
        def count_lost() -> None:
            if len(self._lost) >= self._max_lost:
                self._on_too_many_lost()

        self._lost.add(future)
        future.add_done_callback(self._lost.discard)
        asyncio.get_running_loop().call_later(_GRACE_SECONDS, count_lost)

    def _work(self) -> None:
        while True:
            future, function = self._jobs.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function())
                except Exception as error:
                    future.set_exception(error)
                except BaseException as error:
                    # A tool's `SystemExit` would stop the event loop that awaits it.
                    future.set_exception(RuntimeError(repr(error)))
            del future, function  # An idle thread should not keep the last call's data alive.
            self._idle.release()
