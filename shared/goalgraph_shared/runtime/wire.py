"""One kept-alive HTTP connection on the event loop. A general client costs more than the task that it would carry."""

import asyncio
from urllib.parse import urlsplit

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser


class Wire(asyncio.Protocol):
    """One request at a time. Every fault is an `OSError`."""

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
        address, wire = urlsplit(url), cls(url, key)
        is_secure = address.scheme == "https"
        async with asyncio.timeout(timeout_seconds):
            await asyncio.get_running_loop().create_connection(
                lambda: wire, address.hostname or "", address.port or (443 if is_secure else 80), ssl=is_secure or None
            )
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
        self._transport, self.is_open = transport, True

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
        body, self._chunks = b"".join(self._chunks), []
        if self._answer is not None and not self._answer.done():
            self._answer.set_result((self._parser.get_status_code(), body))
        if not self._parser.should_keep_alive():
            self.close()

    def _fail(self, reason: str) -> None:
        if self._answer is not None and not self._answer.done():
            self._answer.set_exception(ConnectionError(reason))
        if self.is_open:
            self.close()
