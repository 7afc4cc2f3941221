"""A model server that costs next to nothing: `python -m benchmarks.speed.model PORT`. It speaks Chat Completions.

An objective says how many calls to take, and how long each lasts. Every reply but the last asks for a sum.
"""

import asyncio
import json
import re
import sys
from functools import cache
from typing import Any

import uvloop
from httptools import HttpRequestParser

from benchmarks.speed.workloads import ANSWER

_ORDER = re.compile(rb"Take (\d+) calls of ([\d.]+) s")
_STREAM = re.compile(rb'"stream": ?true')
_ENVELOPE = {"id": "reply", "created": 1, "model": "bench"}
_USAGE = {"prompt_tokens": 500, "completion_tokens": 20, "total_tokens": 520}


class Connection(asyncio.Protocol):
    def connection_made(self, transport: Any) -> None:
        self._transport, self._parser, self._body = transport, HttpRequestParser(self), b""

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_body(self, chunk: bytes) -> None:
        self._body += chunk

    def on_message_complete(self) -> None:
        body, self._body = self._body, b""
        [(calls, seconds), *_], turn = _ORDER.findall(body), body.count(b'"tool_call_id"')
        text = ANSWER if turn == int(calls) - 1 else None
        if not all(b"%d" % (7_001 + each) in body for each in range(turn)):
            text = "a sum is missing"
        reply = _reply(turn, text, bool(_STREAM.search(body)))
        asyncio.get_running_loop().call_later(float(seconds), self._send, reply)

    def _send(self, reply: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(reply)


@cache
def _reply(turn: int, text: str | None, is_streamed: bool) -> bytes:
    function = {"name": "calculate", "arguments": json.dumps({"expression": f"7000 + {turn + 1}"})}
    call = {"index": 0, "id": f"call_{turn}", "type": "function", "function": function}
    message, reason = ({"content": text}, "stop") if text else ({"tool_calls": [call]}, "tool_calls")
    if is_streamed:
        deltas = [({"role": "assistant"}, None), (message, None), ({}, reason)]
        chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": end}]} for delta, end in deltas]
        chunks.append({"choices": [], "usage": _USAGE})
        events = [json.dumps(_ENVELOPE | {"object": "chat.completion.chunk"} | each) for each in chunks]
        kind, body = "text/event-stream", "".join(f"data: {each}\n\n" for each in [*events, "[DONE]"])
    else:
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}
        whole = _ENVELOPE | {"object": "chat.completion", "choices": [choice], "usage": _USAGE}
        kind, body = "application/json", json.dumps(whole)
    return f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


async def serve(port: int) -> None:
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", port, backlog=4_096)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1])))
