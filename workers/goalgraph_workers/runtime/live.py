"""Showing what an attempt writes. Its worker keeps the text so far, and publishes only while someone listens."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import count

import structlog
from redis import RedisError

from goalgraph_shared import live
from goalgraph_shared.contracts.work import Assignment
from goalgraph_shared.text import printable, shorten

log = structlog.get_logger()

_PACE_SECONDS = 0.02
_LAST_PIECE_SECONDS = 0.25
_MAX_TEXT_CHARS = 1_000_000
_MAX_NOTE_CHARS = 1_000


class LiveOutput:
    """One attempt's."""

    def __init__(self, assignment: Assignment, publisher: "Publisher") -> None:
        self.assignment, self.text = assignment, ""
        self.hide: Callable[[str], str] = str
        """Takes secrets out of the text so far."""
        self.is_heard, self.is_due, self.is_over = True, False, False
        self.delivered = asyncio.Event()
        self._publisher, self._loop = publisher, asyncio.get_running_loop()
        self._notes: deque[live.Note] = deque(maxlen=live.MAX_NOTES)
        self._pieces, self._note_numbers = count(), count(1)
        self._sent_text: str | None = None
        self._sent_notes = 0

    def show(self, text: str) -> None:
        """All the text so far."""
        self.text = text[:_MAX_TEXT_CHARS]
        self._announce()

    def note(self, tool: str, text: str, *, is_call: bool = False) -> None:
        """Any thread may call this."""
        text = shorten(printable(text[: _MAX_NOTE_CHARS + 1]), _MAX_NOTE_CHARS)
        self._notes.append(live.Note(number=next(self._note_numbers), tool=tool, text=text, is_call=is_call))
        self._announce()

    def start_over(self) -> None:
        """There may be a reader who has seen nothing."""
        self.is_heard, self.is_due, self._sent_text = True, True, None

    def take_piece(self) -> live.Piece:
        self.is_due = False
        text, notes, sent = self.hide(self.text), list(self._notes), self._sent_text
        is_whole = sent is None or not text.startswith(sent)
        piece = live.Piece(
            number=next(self._pieces),
            is_whole=is_whole,
            is_last=self.is_over,
            text=text if is_whole else text[len(sent or "") :],
            notes=[each for each in notes if is_whole or each.number > self._sent_notes],
        )
        self._sent_text, self._sent_notes = text, notes[-1].number if notes else 0
        return piece

    async def close(self) -> None:
        """Notes are stored nowhere, so the last of them must not be overtaken by the report."""
        has_notes_to_send = self.is_due and bool(self._notes)
        if self.is_due or self._sent_text is not None:
            self.is_over = self.is_due = True
            self._publisher.attend(self)
        if has_notes_to_send and self._publisher.is_connected:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.delivered.wait(), _LAST_PIECE_SECONDS)
        self.is_over = True

    def _announce(self) -> None:
        if not (self.is_due or self.is_over):
            self.is_due = True
            self._loop.call_soon_threadsafe(self._publisher.attend, self)


class Publisher:
    """One a process, on its event loop. It connects when there is first something to show."""

    def __init__(self, broker_url: str) -> None:
        self.is_connected = True
        self._redis = live.connect(broker_url)
        self._outputs: set[LiveOutput] = set()
        self._has_work = asyncio.Event()
        self._jobs: list[asyncio.Task[None]] = []

    def attend(self, output: LiveOutput) -> None:
        self._jobs = self._jobs or [asyncio.create_task(job()) for job in (self._listen_forever, self._send_forever)]
        self._outputs.add(output)
        if output.is_heard or output.is_over:
            self._has_work.set()

    async def _send_forever(self) -> None:
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            due = [each for each in self._outputs if each.is_due and each.is_heard]
            ended = {each for each in self._outputs if each.is_over}
            self._outputs -= ended
            try:
                await self._send(due)
            except RedisError as error:
                if self.is_connected:
                    log.warning("live output cannot be published", reason=str(error))
                self.is_connected = False
                self._start_over()
            for each in ended:
                each.delivered.set()
            await asyncio.sleep(_PACE_SECONDS if self.is_connected else live.RECONNECT_SECONDS)

    async def _send(self, outputs: list[LiveOutput]) -> None:
        async with self._redis.pipeline(transaction=False) as pipeline:
            for each in outputs:
                each.is_heard = False  # Before the reply, which a new reader's call may overtake.
                pipeline.publish(live.CHANNEL + each.assignment.goal_id, live.seal(each.assignment, each.take_piece()))
            for each, receivers in zip(outputs, await pipeline.execute(), strict=True):
                self.is_connected = True
                each.is_heard |= receivers > 0
                if each.is_heard and each.is_due:
                    self._has_work.set()

    async def _listen_forever(self) -> None:
        while True:
            with suppress(RedisError):
                async with self._redis.pubsub() as calls:
                    await calls.subscribe(live.READERS)
                    while True:
                        if message := await calls.get_message(timeout=60):
                            # Any call may have been missed before the subscription began.
                            self._start_over(message["data"] if message["type"] == "message" else None)
            await asyncio.sleep(live.RECONNECT_SECONDS)

    def _start_over(self, goal_id: bytes | None = None) -> None:
        for each in self._outputs:
            if goal_id in (None, each.assignment.goal_id.encode()):
                each.start_over()
                self._has_work.set()
