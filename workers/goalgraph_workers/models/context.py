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
    """All of the prompt's text except the tools' results. Only those may be shortened."""
    results: list[str]
    opaque_tokens: int
    """The tokens that are not text: an estimate for pictures, and earlier reasoning, which providers encrypt."""
    is_continued: bool
    """A later prompt will probably start with this one, so it is worth caching whole."""
    told: Told

    @property
    def chars(self) -> int:
        return _total_chars(self.fixed) + _total_chars(self.results)

    @property
    def most_tokens(self) -> int:
        """An upper bound on the prompt's tokens, since no tokenizer makes more tokens than there are bytes."""
        size = sum(len(text.encode()) + _FRAMING_BYTES_A_MESSAGE for text in (*self.fixed, *self.results) if text)
        return size + _FRAMING_BYTES_FOR_TOOLS + self.opaque_tokens


def _total_chars(texts: list[str]) -> int:
    return sum(map(len, texts))


def chars_a_token(texts: list[str]) -> float:
    """Guess the characters in a token from the bytes. A Chinese character takes three bytes, and about one token."""
    size = sum(len(text.encode()) for text in texts)
    if size == 0:
        return CHARS_A_TOKEN
    return CHARS_A_TOKEN * _total_chars(texts) / size


@dataclass
class ContextWindow:
    """What one conversation has found out about one model's context window."""

    tokens: int
    chars_a_token: float = CHARS_A_TOKEN
    max_chars: float = math.inf
    """A limit that is learnt from overflows, because the configured context may be far too generous."""
    last_chars: int = 0
    last_tokens: int = 0

    def learn(self, prompt: Prompt, input_tokens: int) -> None:
        """Correct the estimate by the number of tokens that the server counted in a prompt."""
        text_tokens = input_tokens - prompt.opaque_tokens
        if text_tokens > 0:
            measured = prompt.chars / text_tokens
            self.chars_a_token = min(max(measured, 0.5), CHARS_A_TOKEN)
        self.last_chars = prompt.chars
        self.last_tokens = input_tokens

    def shrink(self, overflowed: Prompt) -> bool:
        """Halve the room for the tools' results. Return False if they are too small a part for that to help."""
        result_chars = _total_chars(overflowed.results)
        if result_chars <= overflowed.chars / 8:
            return False
        self.max_chars = overflowed.chars - result_chars / 2
        return True

    def fit(self, fixed: list[str], results: list[str], other_tokens: int, *, in_strides: bool) -> list[str]:
        """Shorten the results, oldest first, until the prompt fits.

        Each change to an old result spoils a provider's cache. With `in_strides`, the older results give up more than
        is needed, so that the next few prompts need no change.
        """
        rate = min(self.chars_a_token, chars_a_token([*fixed, *results]))
        allowed_chars = int(min((self.tokens - other_tokens) * rate, self.max_chars))
        excess = _total_chars(fixed) + _total_chars(results) - allowed_chars
        if excess <= 0 or not results:
            return results
        rest_of_stride = 0
        if in_strides:
            stride = max(1, int(min(self.tokens, self.max_chars / 4)))
            rest_of_stride = -excess % stride
        *older, newest = results
        fitted = []
        for result in older:
            shortened = _shorten_by(result, excess + rest_of_stride)
            excess -= len(result) - len(shortened)
            fitted.append(shortened)
        fitted.append(_shorten_by(newest, excess))
        return fitted


def _shorten_by(result: str, chars: int) -> str:
    """Take up to so many characters off a result. Its beginning always stays."""
    if chars <= 0:
        return result
    kept = max(_KEPT_OF_OLD_RESULT_CHARS, len(result) - chars - len(_SHORTENED))
    if kept + len(_SHORTENED) >= len(result):
        return result
    return result[:kept] + _SHORTENED


def was_truncated(prompt: Prompt, used: RequestUsage, window: ContextWindow) -> bool:
    """Ollama drops what does not fit, and says so only by counting too few tokens.

    Other servers count too few by leaving out what was cached, so the count must also look like one of Ollama's.
    """
    read = used.input_tokens
    if read <= 1_024 or used.cache_read_tokens or used.cache_write_tokens:
        return False
    is_at_a_limit = _is_near_power_of_two(read)
    if not is_at_a_limit and read > 4_096:
        return False
    if _has_more_text_but_fewer_tokens(prompt, read, window):
        return True
    # Every word takes at least one token.
    words = sum(len(_WORD.findall(text)) for text in (*prompt.fixed, *prompt.results))
    if is_at_a_limit:
        return words > read
    return words > read * 1.1


def _is_near_power_of_two(tokens: int) -> bool:
    nearest = 1 << round(math.log2(tokens))
    return abs(tokens - nearest) <= 4


def _has_more_text_but_fewer_tokens(prompt: Prompt, read_tokens: int, window: ContextWindow) -> bool:
    """Compare a prompt with the one before it. Pictures and reasoning would make the counts incomparable."""
    if prompt.opaque_tokens:
        return False
    return prompt.chars > window.last_chars and read_tokens < window.last_tokens
