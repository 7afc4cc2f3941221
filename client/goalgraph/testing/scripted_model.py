"""A model that says what a test tells it to, served on loopback as an OpenAI-compatible endpoint."""

import json
import os
import re
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from goalgraph.testing.exported import Conversation, conversations_in

_TASK = re.compile(r"(?:^|\n)(Your task|The goal|The later step's task): ")
_INLINE_DATA = re.compile("</?data>")


@dataclass(frozen=True)
class Reply:
    """Text, tool calls, or both. Add two replies to make several calls at once."""

    text: str | None = None
    calls: list[tuple[str, dict[str, Any] | str]] = field(default_factory=list)
    """Arguments given as text are sent as they are, so they can be broken JSON."""
    reports_usage: bool = True
    finish_reason: str | None = None
    """Why the model stopped, such as `length` or `content_filter`. The default is that of a whole reply."""
    midway: Callable[[], object] | None = None

    def with_midway(self, action: Callable[[], object]) -> "Reply":
        """`action` runs when half of the reply has been streamed. If it raises, the connection breaks."""
        return replace(self, midway=action)

    def __add__(self, other: "Reply") -> "Reply":
        return Reply(self.text or other.text, [*self.calls, *other.calls])


@dataclass(frozen=True)
class HttpFault:
    status: int
    message: str = "scripted fault"
    code: str | None = None
    retry_after_seconds: float | None = None


def call(tool: str, /, **args: Any) -> Reply:
    return Reply(calls=[(tool, args)])


def finish(output: Any, **notes: Any) -> Reply:
    """End an agent task. `notes` may be `sources`, `caveats` or `undoes_plan`."""
    return call("finish", output=output, **notes)


def propose(*tasks: dict[str, Any], **fields: Any) -> Reply:
    """Answer as the planner. `fields` may be `result`, and for a replan `drop` and `reason`."""
    return call("propose", tasks=list(tasks), **fields)


def accept(**fields: Any) -> Reply:
    """End the planner's look, as the scripted model does unless it is told otherwise. `fields` may be `caveats`."""
    return call("accept", **fields)


@dataclass
class ModelCall:
    """One request that the model received."""

    body: dict[str, Any]
    tokens: int = 0
    """What the reply reported as used."""

    @property
    def text(self) -> str:
        """All that the model was shown."""
        return "\n".join(str(message.get("content") or "") for message in self.body["messages"])

    @property
    def task(self) -> str:
        """The task's objective or, for the planner, the goal. `text` has it with its marks for data."""
        return _task_in(self._opening)

    @property
    def is_planning(self) -> bool:
        return _TASK.findall(self._opening)[-1:] == ["The goal"]

    @property
    def is_look(self) -> bool:
        """The planner is looking at what came of its plan."""
        grammar = json.dumps(self.body.get("response_format"))
        return self.is_planning and ("accept" in self.tools or '"const": "accept"' in grammar)

    @property
    def turn(self) -> int:
        """How many replies the model has already given in this conversation."""
        return sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def tools(self) -> list[str]:
        return [each["function"]["name"] for each in self.body.get("tools", [])]

    @property
    def last(self) -> str:
        """The latest message, such as a tool's result."""
        return str(self.body["messages"][-1].get("content"))

    @property
    def _opening(self) -> str:
        return str(next(message["content"] for message in self.body["messages"] if message["role"] == "user"))


def _task_in(opening: str) -> str:
    return _INLINE_DATA.sub("", _TASK.split(opening)[-1])


Scripted = Reply | HttpFault | str | Callable[[ModelCall], "Reply | HttpFault | str"]


@dataclass
class _Rule:
    text: str
    is_for_planner: bool
    replies: tuple[Scripted, ...]
    given: list[Reply] = field(default_factory=list)
    """The planner's replies since the rule last began a goal."""

    def applies_to(self, asked: ModelCall) -> bool:
        return self.text in asked.task and self.is_for_planner == asked.is_planning

    def reply_to(self, asked: ModelCall) -> Reply | HttpFault:
        scripted = self.replies[min(asked.turn, len(self.replies) - 1)]
        try:
            reply = scripted(asked) if callable(scripted) else scripted
        except Exception as error:
            if asked.is_look and isinstance(error, StopIteration | IndexError):
                return accept()  # The script has run out of plans.
            return HttpFault(400, f"the script raised {error!r}")
        if isinstance(reply, str):
            reply = Reply(reply)
        if self.is_for_planner and isinstance(reply, Reply):
            return self._unless_repeated(asked, reply)
        return reply

    def _unless_repeated(self, asked: ModelCall, reply: Reply) -> Reply:
        """A script that has no new plan to offer at a look is content with the outcome."""
        if asked.is_look and reply in self.given and any(name != "accept" for name, _ in reply.calls):
            return accept()
        if not asked.is_look and self.given[:1] == [reply]:
            self.given.clear()
        self.given.append(reply)
        return reply


@dataclass
class _Playback:
    """The conversations that an exported goal had about one task, such as its first try and a correction."""

    task: str
    is_look: bool
    conversations: list[Conversation] = field(default_factory=list)
    numbers: dict[str, int] = field(default_factory=dict)
    """Which of them answers each opening. An opening holds the date, so it cannot be compared with the recorded one."""

    def applies_to(self, asked: ModelCall) -> bool:
        return self.task == asked.task and self.is_look == asked.is_look

    def reply_to(self, asked: ModelCall) -> Reply | HttpFault:
        number = self.numbers.setdefault(asked._opening, len(self.numbers))
        replies = self.conversations[number % len(self.conversations)].replies
        if asked.turn >= len(replies):
            return HttpFault(400, f"the exported goal has no reply {asked.turn + 1} for: {asked.task[:300]}")
        said = replies[asked.turn]
        return Reply(said["text"], [(each["tool"], each["args"] or {}) for each in said["calls"]])


class _Server(ThreadingHTTPServer):
    request_queue_size = 2_048

    def handle_error(self, *_: Any) -> None:
        """A worker that is cancelled or killed hangs up in mid-call."""


class ScriptedModel:
    def __init__(self) -> None:
        self.calls: list[ModelCall] = []
        self._rules: list[_Rule | _Playback] = []
        self._server = _Server(("127.0.0.1", 0), _handler_for(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def on_task(self, text: str, *replies: Scripted) -> None:
        """For tasks whose objective contains `text`: one reply a turn, the last one repeating. The latest rule wins."""
        self._rules.append(_Rule(text, False, replies))

    def on_goal(self, text: str, *replies: Scripted) -> None:
        """The same for the planner. At a look, a reply that the rule has already given counts as `accept()`."""
        self._rules.append(_Rule(text, True, replies))

    def play(self, archive: str | os.PathLike[str]) -> None:
        """Give the planner and each task the replies that they got in an exported goal. A later rule wins over them."""
        playbacks: dict[tuple[str, bool], _Playback] = {}
        for each in conversations_in(archive):
            key = (_task_in(each.opening), each.is_look)
            playbacks.setdefault(key, _Playback(*key)).conversations.append(each)
        self._rules += playbacks.values()

    def calls_about(self, text: str) -> list[ModelCall]:
        return [each for each in self.calls if text in each.task]

    def reset(self) -> None:
        self.calls = []
        self._rules = []

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _reply_to(self, asked: ModelCall) -> Reply | HttpFault:
        self.calls.append(asked)
        for rule in reversed(self._rules):
            if rule.applies_to(asked):
                return rule.reply_to(asked)
        if asked.is_look:
            return accept()
        return HttpFault(400, f"nothing is scripted for: {asked.task[:300]}")


def _completion(asked: ModelCall, reply: Reply) -> dict[str, Any]:
    message = _message(asked, reply)
    usual_reason = "tool_calls" if "tool_calls" in message else "stop"
    choice = {"index": 0, "message": message, "finish_reason": reply.finish_reason or usual_reason}
    completion = {
        "id": "scripted",
        "object": "chat.completion",
        "created": 1,
        "model": asked.body["model"],
        "choices": [choice],
    }
    read = _tokens_in([asked.body["messages"], asked.body.get("tools")])
    # A reply that uses all the tokens that it may would count as cut off.
    written = min(_tokens_in(message), asked.body.get("max_tokens", 10**9) - 1)
    asked.tokens = read + written
    if reply.reports_usage:
        completion["usage"] = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": asked.tokens}
    return completion


def _tokens_in(data: Any) -> int:
    return len(json.dumps(data)) // 4


def _message(asked: ModelCall, reply: Reply) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": reply.text}
    if reply.calls and "response_format" in asked.body:
        # A model without native tool calls makes one call, as JSON in its text.
        name, args = reply.calls[0]
        message["content"] = json.dumps({"tool": name, "args": args})
    elif reply.calls:
        message["tool_calls"] = [_tool_call(name, args) for name, args in reply.calls]
    return message


def _tool_call(name: str, args: dict[str, Any] | str) -> dict[str, Any]:
    if not isinstance(args, str):
        args = json.dumps(args)
    return {"id": uuid.uuid4().hex[:12], "type": "function", "function": {"name": name, "arguments": args}}


def _chunks(completion: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a reply as two streamed events."""
    choice = completion["choices"][0]
    first, second = _deltas(choice["message"])
    chunk = {**completion, "object": "chat.completion.chunk"}
    return (
        {**chunk, "usage": None, "choices": [{"index": 0, "delta": first, "finish_reason": None}]},
        {**chunk, "choices": [{"index": 0, "delta": second, "finish_reason": choice["finish_reason"]}]},
    )


def _deltas(message: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Part a message in the middle of the last thing that it says: its text, or its last call's arguments."""
    text = message["content"] or ""
    if "tool_calls" not in message:
        start, rest = _halves(text)
        return {"role": "assistant", "content": start}, {"content": rest}
    calls = [{**each, "index": index} for index, each in enumerate(message["tool_calls"])]
    last = calls[-1]
    start, rest = _halves(last["function"]["arguments"])
    last["function"] = {**last["function"], "arguments": start}
    first = {"role": "assistant", "content": text, "tool_calls": calls}
    second = {"tool_calls": [{"index": last["index"], "function": {"arguments": rest}}]}
    return first, second


def _halves(text: str) -> tuple[str, str]:
    middle = len(text) // 2
    return text[:middle], text[middle:]


def _handler_for(model: ScriptedModel) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            asked = ModelCall(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            reply = model._reply_to(asked)
            if isinstance(reply, Reply) and asked.body.get("stream"):
                self._stream(asked, reply)
                return
            if isinstance(reply, HttpFault):
                self.send_response(reply.status)
                if reply.retry_after_seconds is not None:
                    self.send_header("Retry-After", f"{reply.retry_after_seconds:g}")
                body = json.dumps({"error": {"message": reply.message, "code": reply.code}}).encode()
            else:
                self.send_response(200)
                body = json.dumps(_completion(asked, reply)).encode()
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            with suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(body)

        def _stream(self, asked: ModelCall, reply: Reply) -> None:
            first, second = (f"data: {json.dumps(each)}\n\n".encode() for each in _chunks(_completion(asked, reply)))
            second += b"data: [DONE]\n\n"
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Content-Length", str(len(first + second)))
            self.end_headers()
            self.wfile.write(first)
            if reply.midway is not None:
                reply.midway()
            self.wfile.write(second)

        def log_message(self, format: str, *args: Any) -> None:
            """Tests read `calls` instead."""

    return Handler
