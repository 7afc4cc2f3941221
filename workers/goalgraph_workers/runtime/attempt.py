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
from goalgraph_shared.contracts.protocol import Begin, Record, Reply, ToolCall, callback_token
from goalgraph_shared.contracts.work import Assignment, Deferral, Step
from goalgraph_shared.jsondata import encode
from goalgraph_shared.plans.references import ABSENT
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.settings import Settings
from goalgraph_workers.runtime.blobs import BlobCache, Blobs
from goalgraph_workers.runtime.link import Link
from goalgraph_workers.runtime.live import LiveOutput

_NOTHING = Usage()
_SHARE_SECONDS = 0.05


class AttemptOver(Exception):
    """The coordinator has ended this attempt. There is nothing to report."""


class HandBack(Exception):
    """Give the slot back. Another attempt continues the round from its journal."""

    def __init__(self, delay_seconds: float = 0.0) -> None:
        self.delay_seconds = delay_seconds


class CallDeferred(Exception):
    """Give the slot back. Once the call has ended, another attempt continues the round from its journal."""

    def __init__(self, deferral: Deferral) -> None:
        self.deferral = deferral


class Attempt:
    def __init__(
        self, assignment: Assignment, settings: Settings, link: Link, cache: BlobCache, output: LiveOutput
    ) -> None:
        self.assignment, self.settings, self.output = assignment, settings, output
        self.is_live = True
        self.is_draining = False
        self.blobs = Blobs(cache, link.api, assignment.token, lambda: self.is_live)
        self.deadline: asyncio.Timeout | None = None
        self.unsent_steps: list[Step] = []
        """Steps that travel with the next permit, or with the report."""
        self.sent_index = -1
        self.irreversible_steps: set[int] = set()
        """Those that have a permit, and are not recorded yet."""
        self._permits: list[Permit] = []
        self._link = link
        self._indexes = count()
        self._journal = {step.index: step for step in assignment.journal}

    @property
    def is_overdue(self) -> bool:
        """Its deadline has passed and it still runs. Any thread may ask."""
        when = deadline.when() if (deadline := self.deadline) else None
        return when is not None and when < time.monotonic()

    @property
    def unspent(self) -> list[int]:
        """The steps that may have had a permit, and certainly cost nothing and changed nothing."""
        return [each.index for each in self._permits if each.at_stake == _NOTHING]

    def show_text(self, delta: str) -> None:
        """More of the answer, as it is written."""
        if self.assignment.kind == "agent":
            self.output.show(self.output.text + delta)

    def reset_text(self) -> None:
        """What was shown is not the answer after all."""
        if self.output.text:
            self.output.show("")

    def callback_url(self, key: str) -> str:
        assignment = self.assignment
        url = assignment.public_url or self._link.api.target()[0]
        token = callback_token(assignment.callback_secret, assignment.goal_id, assignment.task_id, key)
        return f"{url.rstrip('/')}/v1/callbacks/{token}"

    def permit(self, index: int) -> "Permit":
        self._permits.append(Permit(self, index))
        return self._permits[-1]

    def next_step(self, kind: str) -> tuple[int, Step | None]:
        """The next place in the journal, with what an earlier attempt recorded there."""
        index = next(self._indexes)
        recorded = self._journal.get(index)
        if recorded is not None and recorded.kind != kind:
            message = f"step {index} of the journal is a {recorded.kind} call, where a {kind} call was due"
            raise TaskFailed("internal_error", message, "execution")
        return index, recorded

    async def record(self, step: Step) -> None:
        """A harmless step shares the request of the next permit or of the report, if one of those comes at once."""
        if step.effect is None:
            self.unsent_steps.append(step)
            asyncio.get_running_loop().call_later(_SHARE_SECONDS, self._send_alone, step)
            return
        # Shielded, because an outcome must reach the ledger even if the attempt is cancelled meanwhile.
        operation = Record(op="record", token=self.assignment.token, step=step)
        with self.outside_deadline():
            _checked(await asyncio.shield(self._link.send(operation)))
        self.irreversible_steps.discard(step.index)

    def _send_alone(self, step: Step) -> None:
        """Once only, since it still goes with the next request."""
        if self.is_live and step.index > self.sent_index:
            sent = self._link.send_once(Record(op="record", token=self.assignment.token, step=step))
            sent.add_done_callback(lambda reply: reply.cancelled() or reply.exception())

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
        for value in [*(each.value for each in assignment.inputs.values()), *assignment.variables.values()]:
            if value.excess is not None:
                raise TaskFailed("invalid_arguments", value.excess)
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


class Permit:
    """The reservation for one step. If the attempt ends before the step is recorded, what is at stake is charged."""

    def __init__(self, attempt: Attempt, index: int) -> None:
        self._attempt, self.index = attempt, index
        self.at_stake = self._before = _NOTHING
        """A try that got no answer may have been billed, so its cost carries over to the next."""

    async def request(
        self,
        most: Usage,
        *,
        call: ToolCall | None = None,
        unpriced_model: str | None = None,
        can_do_with_less: bool = False,
    ) -> Reply:
        """Reserve for one more try. The verdict is `ok`, `recorded`, `reconcile` or `declined`."""
        attempt, link, waits = self._attempt, self._attempt._link, 0
        operation = Begin(
            op="begin",
            token=attempt.assignment.token,
            index=self.index,
            steps=list(attempt.unsent_steps),
            reserve=self.at_stake.plus(most),
            call=call,
            unpriced_model=unpriced_model,
            can_do_with_less=can_do_with_less,
        )
        while True:
            if attempt.is_draining:
                raise HandBack
            asked_at, attempt.sent_index = time.monotonic(), self.index - 1
            reply = _checked(await link.send(operation))
            del attempt.unsent_steps[: len(operation.steps)]
            operation.steps = []
            if reply.verdict == "wait":
                with attempt.outside_deadline():
                    await asyncio.sleep(min(1.0, 0.02 * 2 ** min(waits, 6)) * random.uniform(0.5, 1))
                waits += 1
            # A process that was frozen while the permit for an effect was on its way may have been replaced.
            elif reply.key is None or time.monotonic() - asked_at < link.api.lease_seconds * 2 / 3:
                if call is not None and call.effect == "irreversible":
                    attempt.irreversible_steps.add(self.index)
                return reply

    def start(self, most: Usage) -> None:
        """The call is about to be made."""
        self._before, self.at_stake = self.at_stake, self.at_stake.plus(most)

    def give_back(self) -> None:
        """The latest try certainly cost nothing and changed nothing."""
        self.at_stake = self._before

    def total(self, used: Usage) -> Usage:
        """What the step cost, if this is what its latest try used."""
        return self._before.plus(used)


def _checked(reply: Reply) -> Reply:
    if reply.verdict in ("stale", "paused"):
        raise AttemptOver
    if reply.failure is not None:
        raise TaskFailed(reply.failure.code, reply.failure.message, reply.failure.fault)
    return reply
