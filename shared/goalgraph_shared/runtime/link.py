"""Operations of many slots, sent to the coordinator together."""

import asyncio
from collections import deque
from dataclasses import dataclass
from itertools import count

from goalgraph_shared.contracts.protocol import Operation, Replies, Reply
from goalgraph_shared.runtime.service import REQUEST_TIMEOUT_SECONDS, Refused, Service, Unavailable
from goalgraph_shared.runtime.wire import Wire

_MAX_OPERATIONS = 200
_MAX_BATCH_BYTES = 4_000_000
_CONNECT_SECONDS = 5.0


@dataclass
class _Outgoing:
    body: bytes
    reply: asyncio.Future[Reply]


class Link:
    """One request is under way at a time; whatever arrives meanwhile shares the next. Lives on the event loop."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self._waiting: deque[_Outgoing] = deque()
        self._sender: asyncio.Task[None] | None = None
        self._wire: Wire | None = None

    def send_once(self, operation: Operation) -> asyncio.Future[Reply]:
        """The reply is `unavailable` if the operation has to be sent again."""
        loop = asyncio.get_running_loop()
        outgoing = _Outgoing(operation.model_dump_json(exclude_defaults=True).encode(), loop.create_future())
        self._waiting.append(outgoing)
        if self._sender is None or self._sender.done():
            self._sender = loop.create_task(self._send_all())
        return outgoing.reply

    async def send(self, operation: Operation) -> Reply:
        """Send until the coordinator has answered."""
        for failures in count():
            reply = await self.send_once(operation)
            if reply.verdict != "unavailable":
                break
            await asyncio.sleep(self.service.pause_seconds(failures))
        return reply

    async def _send_all(self) -> None:
        while self._waiting:
            batch: list[_Outgoing] = []
            size = 0
            while self._waiting and len(batch) < _MAX_OPERATIONS and size < _MAX_BATCH_BYTES:
                if not (outgoing := self._waiting.popleft()).reply.cancelled():
                    batch.append(outgoing)
                    size += len(outgoing.body)
            if batch:
                await self._exchange(batch)
                await asyncio.sleep(0)  # Those who just got their reply may have the next operation ready.

    async def _exchange(self, batch: list[_Outgoing]) -> None:
        body = b'{"operations":[' + b",".join(each.body for each in batch) + b"]}"
        try:
            replies = Replies.model_validate_json(await self._post(body)).replies
        except (Unavailable, ValueError):
            replies = [Reply(verdict="unavailable")] * len(batch)
        except Refused as error:
            for each in batch:
                if len(batch) > 1:
                    await self._exchange([each])  # One bad operation fails alone.
                elif not each.reply.done():
                    each.reply.set_exception(error)
            return
        for each, reply in zip(batch, replies, strict=True):
            if not each.reply.done():
                each.reply.set_result(reply)

    async def _post(self, body: bytes) -> bytes:
        url, key = self.service.target()
        try:
            if self._wire is None or not self._wire.is_open:
                self._wire = await Wire.connect(f"{url}/worker/batch", key, _CONNECT_SECONDS)
            status, answer = await self._wire.post(body, REQUEST_TIMEOUT_SECONDS)
        except OSError as error:
            raise self.service.away(f"cannot reach {url}: {error}") from None
        if status >= 300:
            self._wire.close()  # The next try may go to another address, or with another key.
        return self.service.accepted(status, answer)
