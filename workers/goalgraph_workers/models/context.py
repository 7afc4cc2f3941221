"""How much text a model's context holds, and what is shortened to keep within it."""

import math
import re
from dataclasses import dataclass

from pydantic_ai.messages import ModelMessage
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.usage import RequestUsage

from goalgraph_shared.contracts.views import Told

CHARS_A_TOKEN = 3
_FRAMING_BYTES_A_MESSAGE = 32
_FRAMING_BYTES_FOR_TOOLS = 600
_KEPT_OF_OLD_RESULT_CHARS = 200
_SHORTENED = "\n[Shortened to fit the context. Ask for a smaller part if you need it.]"
_WORD = re.compile(r"[^\W\d_]+|\d{1,3}")


@dataclass(frozen=True)
class Prompt:
    messages: list[ModelMessage]
    parameters: ModelRequestParameters
    fixed: list[str]
    """All its text but the tools' results, which alone may be shortened."""
    results: list[str]
    opaque_tokens: int
    """Of what is not text: pictures, by estimate, and earlier reasoning, which providers encrypt."""
    is_continued: bool
    """A later prompt will probably start with this one, so it is worth caching whole."""
    told: Told

    @property
    def chars(self) -> int:
        return sum(map(len, self.fixed)) + sum(map(len, self.results))

    @property
    def most_tokens(self) -> int:
        """No tokenizer makes more tokens than there are bytes."""
        size = sum(len(text.encode()) + _FRAMING_BYTES_A_MESSAGE for text in (*self.fixed, *self.results) if text)
        return size + _FRAMING_BYTES_FOR_TOOLS + self.opaque_tokens


def chars_a_token(texts: list[str]) -> float:
    """A first guess. A Chinese character takes three bytes, and about a token."""
    size = sum(len(text.encode()) for text in texts)
    return CHARS_A_TOKEN * sum(map(len, texts)) / size if size else CHARS_A_TOKEN


@dataclass
class Room:
    """What one conversation has found out about one model's context."""

    tokens: int
    chars_a_token: float = CHARS_A_TOKEN
    max_chars: float = math.inf
    """The configured context may be far too generous."""
    last_chars: int = 0
    last_tokens: int = 0

    def learn(self, prompt: Prompt, input_tokens: int) -> None:
        if (text_tokens := input_tokens - prompt.opaque_tokens) > 0:
            self.chars_a_token = min(max(prompt.chars / text_tokens, 0.5), CHARS_A_TOKEN)
        self.last_chars, self.last_tokens = prompt.chars, input_tokens

    def shrink(self, overflowed: Prompt) -> bool:
        """Halve the tools' results, unless they are too small a part for that to help."""
        results = sum(map(len, overflowed.results))
        if is_worth_it := results > overflowed.chars / 8:
            self.max_chars = overflowed.chars - results / 2
        return is_worth_it

    def fit(self, fixed: list[str], results: list[str], other_tokens: int, *, in_strides: bool) -> list[str]:
        """Shorten the results, oldest first. Each change spoils a provider's cache, so strides make them rare."""
        rate = min(self.chars_a_token, chars_a_token([*fixed, *results]))
        room = min((self.tokens - other_tokens) * rate, self.max_chars)
        excess = sum(map(len, fixed)) + sum(map(len, results)) - int(room)
        if excess <= 0:
            return results
        stride = max(1, int(min(self.tokens, self.max_chars / 4))) if in_strides else 1
        extra, fitted = -excess % stride, []
        for number, result in enumerate(results, 1):
            due = excess + (extra if number < len(results) else 0)
            kept = max(_KEPT_OF_OLD_RESULT_CHARS, len(result) - due - len(_SHORTENED))
            fits = due <= 0 or kept + len(_SHORTENED) >= len(result)
            fitted.append(result if fits else result[:kept] + _SHORTENED)
            excess -= len(result) - len(fitted[-1])
        return fitted


def was_truncated(prompt: Prompt, used: RequestUsage, room: Room) -> bool:
    """Ollama drops what does not fit, and says so only by counting too few tokens.

    Other servers count too few by leaving out what was cached, so the count must also look like one of Ollama's.
    """
    read = used.input_tokens
    if read <= 1_024 or used.cache_read_tokens or used.cache_write_tokens:
        return False
    is_at_a_limit = abs(read - 2 ** round(math.log2(read))) <= 4
    if not is_at_a_limit and read > 4_096:
        return False
    has_shrunk = prompt.chars > room.last_chars and read < room.last_tokens and not prompt.opaque_tokens
    words = sum(len(_WORD.findall(text)) for text in (*prompt.fixed, *prompt.results))
    return has_shrunk or words > read * (1 if is_at_a_limit else 1.1)
