"""The operations of many slots, sent to the coordinator together over one kept-alive connection."""

import asyncio
from collections import deque
from dataclasses import dataclass
from itertools import count
from urllib.parse import urlsplit

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from goalgraph_shared.contracts.base import read_message
from goalgraph_shared.contracts.protocol import UNAVAILABLE, Operation, Replies, Reply
from goalgraph_workers.runtime.api import REQUEST_TIMEOUT_SECONDS, Api, Refused, Unavailable

_MAX_OPERATIONS = 200
_MAX_BATCH_BYTES = 4_000_000
_CONNECT_SECONDS = 5.0
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Wire(asyncio.Protocol):
    """A connection that carries one HTTP request at a time. Every fault is an `OSError`."""

    def __init__(self, url: str, key: str) -> None:
        address = urlsplit(url)
        self.is_open = False
        self._head = (
            f"POST {address.path} HTTP/1.1\r\nHost: {address.netloc}\r\nAuthorization: Bearer {key.strip()}\r\n"
            "Content-Type: application/json\r\nContent-Length: "
        ).encode()
        self._parser = HttpResponseParser(self)
        self._chunks: list[bytes] = []
        self._answer: asyncio.Future[tuple[int, bytes]] | None = None

    @classmethod
    async def connect(cls, url: str, key: str, timeout_seconds: float) -> "Wire":
        address = urlsplit(url)
        wire = cls(url, key)
        port = address.port or _DEFAULT_PORTS[address.scheme]
        loop = asyncio.get_running_loop()
        async with asyncio.timeout(timeout_seconds):
            await loop.create_connection(lambda: wire, address.hostname or "", port, ssl=address.scheme == "https")
        return wire

    async def post(self, body: bytes, timeout_seconds: float) -> tuple[int, bytes]:
        loop = asyncio.get_running_loop()
        self._answer = loop.create_future()
        self._transport.write(b"%b%d\r\n\r\n%b" % (self._head, len(body), body))
        timer = loop.call_later(timeout_seconds, self._fail, "no answer came in time")
        try:
            return await self._answer
        finally:
            timer.cancel()

    def close(self) -> None:
        self.is_open = False
        self._transport.abort()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = transport
        self.is_open = True

    def connection_lost(self, error: Exception | None) -> None:
        self._fail("the connection was closed")

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade):
            self._fail("the answer is not HTTP")

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        body = b"".join(self._chunks)
        self._chunks = []
        if self._answer is not None and not self._answer.done():
            self._answer.set_result((self._parser.get_status_code(), body))
        if not self._parser.should_keep_alive():
            self.close()

    def _fail(self, reason: str) -> None:
        if self._answer is not None and not self._answer.done():
            self._answer.set_exception(ConnectionError(reason))
        if self.is_open:
            self.close()


@dataclass
class _Outgoing:
    body: bytes
    reply: asyncio.Future[Reply]


class Link:
    """One request is under way at a time, and whatever arrives meanwhile shares the next. It lives on the loop."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self.owed_outcomes: set[asyncio.Task[None]] = set()
        """Each of these will report an irreversible call or an undo that has outlived its attempt."""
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
            if reply.status != "unavailable":
                break
            await asyncio.sleep(self.api.pause_seconds(failures))
        return reply

    async def _send_all(self) -> None:
        while self._waiting:
            if batch := self._next_batch():
                await self._exchange(batch)
                await asyncio.sleep(0)  # Those who just got their reply may have the next operation ready.

    def _next_batch(self) -> list[_Outgoing]:
        batch: list[_Outgoing] = []
        size = 0
        while self._waiting and len(batch) < _MAX_OPERATIONS and size < _MAX_BATCH_BYTES:
            outgoing = self._waiting.popleft()
            if not outgoing.reply.cancelled():
                batch.append(outgoing)
                size += len(outgoing.body)
        return batch

    async def _exchange(self, batch: list[_Outgoing]) -> None:
        body = b'{"operations":[' + b",".join(each.body for each in batch) + b"]}"
        try:
            replies = read_message(Replies, await self._post(body)).replies
        except (Unavailable, ValueError):
            replies = [UNAVAILABLE] * len(batch)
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
        url, key = self.api.target()
        try:
            if self._wire is None or not self._wire.is_open:
                self._wire = await Wire.connect(f"{url}/worker/batch", key, _CONNECT_SECONDS)
            status, answer = await self._wire.post(body, REQUEST_TIMEOUT_SECONDS)
        except OSError as error:
            raise self.api.note_outage(f"cannot reach {url}: {error}") from None
        if status >= 300:
            self._wire.close()  # The next try may go to another address, or with another key.
        return self.api.read_reply(status, answer)
