"""Operations of many slots, sent to the coordinator together."""

import asyncio
import queue
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import count

from goalgraph_shared.contracts.protocol import Operation, Replies, Reply
from goalgraph_shared.runtime.service import Refused, Service, Unavailable

_MAX_OPERATIONS = 200
_MAX_BATCH_BYTES = 4_000_000


@dataclass
class _Outgoing:
    body: bytes
    reply: Future[Reply] = field(default_factory=Future)


class Link:
    """One request is under way at a time; whatever arrives meanwhile shares the next."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self._waiting: queue.SimpleQueue[_Outgoing] = queue.SimpleQueue()
        threading.Thread(target=self._send_forever, name="link", daemon=True).start()

    def submit(self, operation: Operation) -> Future[Reply]:
        """Send once. The reply is `unavailable` if it has to be sent again."""
        outgoing = _Outgoing(operation.model_dump_json(exclude_defaults=True).encode())
        self._waiting.put(outgoing)
        return outgoing.reply

    async def send(self, operation: Operation) -> Reply:
        """Send until the coordinator has answered."""
        for failures in count():
            reply = await asyncio.wrap_future(self.submit(operation))
            if reply.verdict != "unavailable":
                break
            await asyncio.sleep(self.service.pause_seconds(failures))
        return reply

    def _send_forever(self) -> None:
        while True:
            batch = [self._waiting.get()]
            size = len(batch[0].body)
            while len(batch) < _MAX_OPERATIONS and size < _MAX_BATCH_BYTES and not self._waiting.empty():
                batch.append(self._waiting.get())
                size += len(batch[-1].body)
            if wanted := [each for each in batch if each.reply.set_running_or_notify_cancel()]:
                self._exchange(wanted)

    def _exchange(self, batch: list[_Outgoing]) -> None:
        body = b'{"operations":[' + b",".join(each.body for each in batch) + b"]}"
        try:
            replies = Replies.model_validate_json(self.service.send_once("POST", "/worker/batch", body)).replies
        except (Unavailable, ValueError):
            replies = [Reply(verdict="unavailable")] * len(batch)
        except Refused as error:
            if len(batch) == 1:
                batch[0].reply.set_exception(error)
            else:
                for each in batch:  # One bad operation fails alone.
                    self._exchange([each])
            return
        for each, reply in zip(batch, replies, strict=True):
            each.reply.set_result(reply)
