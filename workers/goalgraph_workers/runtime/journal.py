"""An attempt's side of the journal: the steps that earlier attempts recorded, and the sending of new ones."""

import asyncio
from itertools import count

from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.contracts.protocol import Finish, PermitRequest, Record, Reply
from goalgraph_shared.contracts.work import Assignment, Step
from goalgraph_workers.runtime.link import Link

Message = PermitRequest | Record | Finish

_SHARE_SECONDS = 0.05
"""A step waits this long for a message to travel with, which saves most steps a commit of their own."""


class Journal:
    """A step is recorded in one way: every message of the attempt carries the steps that are still unsent."""

    def __init__(self, assignment: Assignment, link: Link) -> None:
        self._token = assignment.token
        self._link = link
        self._recorded = {step.index: step for step in assignment.journal}
        self._indexes = count()
        self._unsent: list[Step] = []
        self._timer: asyncio.TimerHandle | None = None

    def next_step(self, kind: str) -> tuple[int, Step | None]:
        """Gives the next place in the journal, with what an earlier attempt recorded there."""
        index = next(self._indexes)
        recorded = self._recorded.get(index)
        if recorded is not None and recorded.kind != kind:
            message = f"step {index} of the journal is a {recorded.kind} call, where a {kind} call was due"
            raise TaskFailed("internal_error", message, "execution")
        return index, recorded

    def next_free_index(self) -> int:
        """Gives a place for a step that does not depend on what earlier attempts did."""
        return next(index for index in self._indexes if index not in self._recorded)

    def add(self, step: Step) -> None:
        self._unsent.append(step)
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_SHARE_SECONDS, self._try_to_flush)

    def load(self, message: Message) -> None:
        """Puts the unsent steps into a message that is about to be sent."""
        message.steps = list(self._unsent)
        self.stop_timer()

    async def send(self, message: Message) -> Reply:
        self.load(message)
        reply = await self._link.send(message)
        sent = {step.index for step in message.steps}
        self._unsent = [step for step in self._unsent if step.index not in sent]
        return reply

    async def flush(self) -> Reply:
        return await self.send(Record(op="record", token=self._token))

    def stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _try_to_flush(self) -> None:
        """One try is enough, and its reply does not matter, since the next message still carries the steps."""
        message = Record(op="record", token=self._token)
        self.load(message)
        self._link.send_once(message).add_done_callback(_ignore)


def _ignore(reply: asyncio.Future[Reply]) -> None:
    """Asyncio logs an exception that no one has looked at."""
    if not reply.cancelled():
        reply.exception()
