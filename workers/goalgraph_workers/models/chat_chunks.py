"""Mending a stream of Chat Completions chunks before Pydantic AI reads it."""

import json
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

from openai.types.chat.chat_completion_chunk import ChatCompletionChunk, ChoiceDelta, ChoiceDeltaToolCall
from pydantic_ai.models.openai import OpenAIStreamedResponse


def mend_stream(stream: Any) -> None:
    """This works on the stream, and not through a subclass, because each hosted provider has a subclass of its own."""
    if isinstance(stream, OpenAIStreamedResponse):
        read_chunks = stream.validate_chunks
        vars(stream)["validate_chunks"] = lambda: _mended(stream, read_chunks())


async def _mended(
    stream: OpenAIStreamedResponse, chunks: AsyncIterable[ChatCompletionChunk]
) -> AsyncIterator[ChatCompletionChunk]:
    # The library takes a stream that ends without a finish reason for a whole one.
    stream.state = "incomplete"
    calls = _Calls()
    async for chunk in chunks:
        for choice in (chunk.choices or [])[:1]:
            if choice.finish_reason:
                stream.state = "complete"
                # The library passes over a choice with no delta, and so would miss why the reply ended.
                choice.delta = choice.delta or ChoiceDelta()
            if choice.delta is not None:
                for piece in choice.delta.tool_calls or []:
                    calls.renumber(piece)
        yield chunk


class _Calls:
    """Gives each call an index of its own. Some servers send all of a reply's calls with the index 0."""

    def __init__(self) -> None:
        self._arguments: list[list[str]] = []
        self._by_id: dict[tuple[int, str], int] = {}
        self._latest: dict[int, int] = {}
        """The call that each of the server's indexes last stood for."""

    def renumber(self, piece: ChoiceDeltaToolCall) -> None:
        number = self._call_continued_by(piece)
        if number is None:
            number = len(self._arguments)
            self._arguments.append([])
        if piece.id:
            self._by_id[piece.index, piece.id] = number
        if piece.function is not None and isinstance(piece.function.arguments, str):
            self._arguments[number].append(piece.function.arguments)
        self._latest[piece.index] = number
        piece.index = number

    def _call_continued_by(self, piece: ChoiceDeltaToolCall) -> int | None:
        if piece.id and (piece.index, piece.id) in self._by_id:
            return self._by_id[piece.index, piece.id]
        latest = self._latest.get(piece.index)
        if latest is None or piece.function is None or not piece.function.name:
            return latest
        if piece.id or piece.index is None:
            return None
        # With no id, a name may only be repeated. It begins a call if more arguments follow a whole object.
        if piece.function.arguments and _is_whole_json("".join(self._arguments[latest])):
            return None
        return latest


def _is_whole_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
