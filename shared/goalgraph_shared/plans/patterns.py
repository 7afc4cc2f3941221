"""The patterns of JSON Schemas, matched within a limit on time.

The `regex` library reads what Python's `re` reads, and `\\p{L}` too, and it can be given a timeout. Linear-time engines
have no look-around or back-references, and take `\\w` for ASCII, so they would refuse what schemas in use rely on.
"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import regex
from regex import _regex_core as parser

from goalgraph_shared.text import shorten

MAX_SECONDS = 0.5
MAX_SIZE = 20_000
_MAX_CACHED_SIZE = 1_000
# Much data takes time however plain the pattern, so each match earns some.
_SECONDS_A_MATCH = 20e-6
_SECONDS_A_CHARACTER = 0.1e-6
_TOKEN = re.compile(
    r"\\k<(?P<group>\w+)>|\\u\{(?P<code>[0-9a-fA-F]{1,6})\}|\\[pPN]\{[^}]{0,99}\}|\\.|(?P<brace>\{(?!\d*,?\d*\}))",
    re.DOTALL,
)
_seconds_left: ContextVar[float | None] = ContextVar("seconds_left", default=None)


class PatternFault(ValueError):
    """The pattern cannot be read, or is past a limit."""


@contextmanager
def one_limit() -> Iterator[None]:
    """All that is matched within shares one limit."""
    token = _seconds_left.set(MAX_SECONDS)
    try:
        yield
    finally:
        _seconds_left.reset(token)


def search(pattern: str, text: str) -> bool:
    shared, started = _seconds_left.get(), time.thread_time()
    left = (MAX_SECONDS if shared is None else shared) + _SECONDS_A_MATCH + len(text) * _SECONDS_A_CHARACTER
    try:
        if left <= 0:
            raise TimeoutError
        compiled = (_small(pattern) if len(pattern) <= _MAX_CACHED_SIZE else None) or _compiled(pattern, MAX_SIZE)
        if compiled is None:
            raise PatternFault(
                f"the pattern {shorten(pattern, 100)!r} is over the limit of {MAX_SIZE:,} parts with its repeats "
                "written out; use minLength and maxLength for lengths"
            )
        return compiled.search(text, timeout=left) is not None
    except (TimeoutError, MemoryError):
        raise PatternFault(
            f"the pattern {shorten(pattern, 100)!r} is past the limit of {MAX_SECONDS} s for matching; "
            "write it without repeats that overlap, such as (a+)+"
        ) from None
    finally:
        if shared is not None:
            _seconds_left.set(left - (time.thread_time() - started))


@lru_cache(maxsize=512)
def _small(pattern: str) -> Any:
    return _compiled(pattern, _MAX_CACHED_SIZE)


def _compiled(pattern: str, max_size: int) -> Any:
    """None if it is larger."""
    try:
        # Compiling writes repeats out, so that ((a{999}){999}){999} would take all memory.
        if len(pattern) <= max_size and _size(_parsed(spelled := _TOKEN.sub(_respelled, pattern))) <= max_size:
            return regex.compile(spelled, cache_pattern=False)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise PatternFault(f"the pattern {shorten(pattern, 100)!r} cannot be read: {error}") from None
    return None


def _respelled(token: re.Match[str]) -> str:
    """JavaScript's forms, and a plain brace, which `regex` might take for the start of a fuzzy match."""
    if token["group"]:
        return f"(?P={token['group']})"
    if token["code"]:
        return f"\\U{token['code']:0>8}"
    return r"\{" if token["brace"] else token[0]


def _parsed(pattern: str, flags: int = 0) -> Any:
    source = parser.Source(pattern)
    info = parser.Info(flags, source.char_type)
    info.guess_encoding = regex.UNICODE
    try:
        return parser._parse_pattern(source, info)
    except parser._UnscopedFlagSet:
        return _parsed(pattern, info.global_flags)


def _size(node: Any) -> int:
    if isinstance(node, list | tuple):
        return sum(map(_size, node))
    if not isinstance(node, parser.RegexBase):
        return 0
    parts = [value for name, value in vars(node).items() if name != "_key"]
    return 1 + _size(parts) * (1 + int(getattr(node, "min_count", 0)))
