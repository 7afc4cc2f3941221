"""One attempt at a task: its journal, its permits and its deadline."""

import asyncio
import json
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.outcome import TaskFailed, Value, fits_inline
from goalgraph_shared.contracts.protocol import Begin, Record, Reply, ToolCall
from goalgraph_shared.contracts.work import Assignment, Step
from goalgraph_shared.jsondata import encode
from goalgraph_shared.plans.references import ABSENT
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.runtime.blobs import BlobCache, Blobs
from goalgraph_shared.runtime.link import Link
from goalgraph_shared.settings import Settings


class AttemptOver(Exception):
    """The coordinator has ended this attempt. There is nothing to report."""


class HandBack(Exception):
    """Give the slot back. Another attempt continues the round from its journal."""

    def __init__(self, delay_seconds: float = 0.0) -> None:
        self.delay_seconds = delay_seconds


class Attempt:
    def __init__(self, assignment: Assignment, settings: Settings, link: Link, cache: BlobCache) -> None:
        self.assignment, self.settings = assignment, settings
        self.is_live = True
        self.is_draining = False
        self.blobs = Blobs(cache, link.service, assignment.token, lambda: self.is_live)
        self.deadline: asyncio.Timeout | None = None
        self.unsent_steps: list[Step] = []
        """Steps that travel with the report."""
        self.unspent: list[int] = []
        self._link = link
        self._indexes = count()
        self._journal = {step.index: step for step in assignment.journal}

    @property
    def is_overdue(self) -> bool:
        """Its deadline has passed and it still runs. Any thread may ask."""
        when = deadline.when() if (deadline := self.deadline) else None
        return when is not None and when < time.monotonic()

    def next_step(self, kind: str) -> tuple[int, Step | None]:
        """The next place in the journal, with what an earlier attempt recorded there."""
        index = next(self._indexes)
        recorded = self._journal.get(index)
        if recorded is not None and recorded.kind != kind:
            message = f"step {index} of the journal is a {recorded.kind} call, where a {kind} call was due"
            raise TaskFailed("internal_error", message, "execution")
        return index, recorded

    async def begin(
        self, index: int, reserve: Usage, *, call: ToolCall | None = None, unpriced_model: str | None = None
    ) -> Reply:
        """Get a permit for one call. The verdict is `ok`, `recorded`, `reconcile` or `declined`."""
        operation = Begin(
            op="begin",
            token=self.assignment.token,
            index=index,
            reserve=reserve,
            call=call,
            unpriced_model=unpriced_model,
        )
        try:
            return await self._permit(operation)
        except BaseException:
            self.unspent.append(index)  # It may have been granted, but the call will not be made.
            raise

    async def _permit(self, operation: Begin) -> Reply:
        waits = 0
        while True:
            if self.is_draining:
                raise HandBack
            asked_at = time.monotonic()
            reply = self._checked(await self._link.send(operation))
            if reply.verdict == "wait":
                with self.outside_deadline():
                    await asyncio.sleep(min(1.0, 0.02 * 2 ** min(waits, 6)) * random.uniform(0.5, 1))
                waits += 1
            # A process that was frozen while the permit for an effect was on its way may have been replaced.
            elif reply.key is None or time.monotonic() - asked_at < self._link.service.lease_seconds * 2 / 3:
                return reply

    async def record(self, step: Step) -> None:
        # Shielded, because an outcome must reach the ledger even if the attempt is cancelled meanwhile.
        operation = Record(op="record", token=self.assignment.token, step=step)
        with self.outside_deadline():
            self._checked(await asyncio.shield(self._link.send(operation)))

    async def load(self, value: Value | None) -> Any:
        if value is None or value.blob is None:
            return value and value.inline
        return json.loads(await asyncio.to_thread(self.blobs.get, value.blob))

    async def store(self, data: Any) -> Value:
        """Raises `InvalidInput` for data that JSON cannot carry, or that is too large."""
        content = encode(data)
        if fits_inline(content):
            return Value(inline=data)
        if excess := self.settings.limits.excess("output_bytes", len(content)):
            raise InvalidInput(f"is too large: {excess}")
        return Value(blob=await asyncio.to_thread(self.blobs.put, content))

    async def values(self) -> dict[str, Any]:
        """What references and expressions can name."""
        assignment = self.assignment
        values: dict[str, Any] = {
            name: ABSENT if each.absent else await self.load(each.value) for name, each in assignment.inputs.items()
        }
        values["inputs"] = {name: await self.load(value) for name, value in assignment.variables.items()}
        if assignment.item is not None:
            values["item"] = await self.load(assignment.item)
        return values

    @contextmanager
    def outside_deadline(self) -> Iterator[None]:
        """Stop the task's clock during a wait that is not the task's own doing."""
        loop, deadline = asyncio.get_running_loop(), self.deadline
        if deadline is None or deadline.expired() or (when := deadline.when()) is None:
            yield
            return
        remaining_seconds = when - loop.time()
        deadline.reschedule(None)
        try:
            yield
        finally:
            if self.deadline is deadline:
                deadline.reschedule(loop.time() + remaining_seconds)

    @staticmethod
    def _checked(reply: Reply) -> Reply:
        if reply.verdict in ("stale", "paused"):
            raise AttemptOver
        if reply.failure is not None:
            raise TaskFailed(reply.failure.code, reply.failure.message, reply.failure.fault)
        return reply
