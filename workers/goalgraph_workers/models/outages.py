"""What all workers know, through Redis, of a model that is overloaded or away. One call at a time tries it again.

Without Redis each task finds out for itself.
"""

import asyncio
import json
import time
from collections.abc import Callable
from typing import Any

import redis

from goalgraph_shared.jsondata import digest
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.process.addresses import broker_url
from goalgraph_workers.models.endpoints import Endpoint
from goalgraph_workers.models.errors import ModelFailed, outage_of
from goalgraph_workers.models.pacing import connect
from goalgraph_workers.runtime.attempt import Attempt

_MIN_PAUSE_SECONDS = 0.5
_MAX_PAUSE_SECONDS = 30.0
_MAX_TOLD_SECONDS = 5.0
"""The task that was told waits for all of it. The others' calls may be smaller, and get through sooner."""
_FORGET_OUTAGE_SECONDS = 90
_FORGET_ANSWER_SECONDS = 30 * 86_400
_next_readings: dict[str, asyncio.Task[Any]] = {}


class Breaker:
    """For the tries of one question."""

    def __init__(self, attempt: Attempt, target: Endpoint) -> None:
        self._attempt, self._outage = attempt, outage_of(target)
        prefix = f"goalgraph:outage:{digest([target.name, target.address])[:16]}"
        self._down, self._pause, self._seen = f"{prefix}:down", f"{prefix}:pause", f"{prefix}:seen"
        self._since: float | None = None
        self._has_answered = self._has_failed = False
        self.was_known_down = False
        """Before this question was asked."""

    async def enter(self) -> None:
        """Raises, with no call made, if the model is down and it is not this call's turn to try it."""
        down, seen = await self._state() or (None, None)
        self._has_answered, self._since = bool(seen), None
        if not down:
            return
        self._since, code, message = json.loads(down)
        self.was_known_down = not self._has_failed
        if self._attempt.assignment.spec.retries is not None:
            return  # Each of a task's own retries is a real one.
        milliseconds = round(self._pause_seconds() * 1000)
        if await self._redis(lambda client: not client.set(self._pause, 1, nx=True, px=milliseconds)):
            raise ModelFailed(code, message, "passing", outage=self._outage)

    async def note_answer(self) -> None:
        if self._since is not None or not self._has_answered:
            self._since, self._has_answered = None, True
            await self._redis(lambda client: client.delete(self._down))
            await self._redis(lambda client: client.set(self._seen, 1, ex=_FORGET_ANSWER_SECONDS))

    async def note_failure(self, error: ModelFailed) -> float:
        """The seconds for which no one will now call the model."""
        failure, self._has_failed = error.failure, True
        # An address that has never answered is more likely mistyped than away.
        if failure.code == "model_unreachable" and self._has_answered and error.is_for_all:
            failure.outage = self._outage
        if failure.outage is None or not error.is_for_all:
            return 0.0
        self._since = self._since or time.time()
        seconds = max(self._pause_seconds(), min(failure.retry_after_seconds or 0, _MAX_TOLD_SECONDS))
        down = json.dumps([self._since, failure.code, failure.message])
        # The pause ends just before this call's own sleep does.
        await self._redis(lambda client: client.set(self._pause, 1, px=int(seconds * 950)))
        await self._redis(lambda client: client.set(self._down, down, ex=_FORGET_OUTAGE_SECONDS))
        return seconds

    async def _state(self) -> Any:
        """Calls that come together share one reading. None joins a reading that has begun, so none is out of date."""

        async def read() -> Any:
            del _next_readings[self._down]
            return await self._redis(lambda client: client.mget(self._down, self._seen))

        if self._down not in _next_readings:
            _next_readings[self._down] = asyncio.create_task(read())
        return await asyncio.shield(_next_readings[self._down])

    def _pause_seconds(self) -> float:
        return min(max((time.time() - (self._since or 0)) / 4, _MIN_PAUSE_SECONDS), _MAX_PAUSE_SECONDS)

    async def _redis(self, use: Callable[[redis.Redis], Any]) -> Any:
        if self._outage is None:
            return None
        try:
            return await asyncio.to_thread(lambda: use(connect(broker_url(self._attempt.settings))))
        except (redis.RedisError, InvalidInput):
            return None
