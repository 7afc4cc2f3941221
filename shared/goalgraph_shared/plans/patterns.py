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
# Much data takes time however plain the pattern is, so each match adds to the allowance.
_SECONDS_A_MATCH = 20e-6
_SECONDS_A_CHARACTER = 0.1e-6
_TOKEN = re.compile(
    r"""
    \\k<(?P<group>\w+)>                     # JavaScript's reference to a named group
    | \\u\{(?P<code>[0-9a-fA-F]{1,6})\}     # JavaScript's code point
    | \\[pPN]\{[^}]{0,99}\}                 # an escape whose braces are its own
    | \\.                                   # any other escape
    | (?P<brace>\{(?!\d*,?\d*\}))           # a brace that begins no repeat
    """,
    re.DOTALL | re.VERBOSE,
)
_seconds_left: ContextVar[float | None] = ContextVar("seconds_left", default=None)


class PatternFault(ValueError):
    """The pattern cannot be read, or is past a limit."""


@contextmanager
def shared_pattern_limit() -> Iterator[None]:
    """Let all the matches inside the `with` block share one limit on time."""
    token = _seconds_left.set(MAX_SECONDS)
    try:
        yield
    finally:
        _seconds_left.reset(token)


def search(pattern: str, text: str) -> bool:
    """Say whether the pattern matches anywhere in the text, or raise `PatternFault`."""
    shared_seconds = _seconds_left.get()
    seconds = MAX_SECONDS if shared_seconds is None else shared_seconds
    seconds += _SECONDS_A_MATCH + len(text) * _SECONDS_A_CHARACTER
    started = time.thread_time()
    try:
        if seconds <= 0:
            raise TimeoutError
        return _compile(pattern).search(text, timeout=seconds) is not None
    except (TimeoutError, MemoryError):
        raise PatternFault(
            f"the pattern {shorten(pattern, 100)!r} is past the limit of {MAX_SECONDS} s for matching; "
            "write it without repeats that overlap, such as (a+)+"
        ) from None
    finally:
        if shared_seconds is not None:
            _seconds_left.set(seconds - (time.thread_time() - started))


def _compile(pattern: str) -> Any:
    """Only small patterns are cached, so that the cache stays small too."""
    compiled = None
    if len(pattern) <= _MAX_CACHED_SIZE:
        compiled = _compile_small(pattern)
    if compiled is None:
        compiled = _compile_within(pattern, MAX_SIZE)
    if compiled is None:
        raise PatternFault(
            f"the pattern {shorten(pattern, 100)!r} is over the limit of {MAX_SIZE:,} parts with its repeats "
            "written out; use minLength and maxLength for lengths"
        )
    return compiled


@lru_cache(maxsize=512)
def _compile_small(pattern: str) -> Any:
    return _compile_within(pattern, _MAX_CACHED_SIZE)


def _compile_within(pattern: str, max_size: int) -> Any:
    """Compile a pattern, or return None if it has more than `max_size` parts."""
    if len(pattern) > max_size:
        return None
    translated = _TOKEN.sub(_translate, pattern)
    try:
        # Compiling writes repeats out, so ((a{999}){999}){999} would take all memory if it were not measured first.
        if _expanded_size(_parse(translated)) > max_size:
            return None
        return regex.compile(translated, cache_pattern=False)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise PatternFault(f"the pattern {shorten(pattern, 100)!r} cannot be read: {error}") from None


def _translate(token: re.Match[str]) -> str:
    """Write JavaScript's forms as Python's. A plain brace is escaped, or `regex` might read it as a fuzzy match."""
    if token["group"]:
        return f"(?P={token['group']})"
    if token["code"]:
        return f"\\U{token['code']:0>8}"
    if token["brace"]:
        return r"\{"
    return token[0]


def _parse(pattern: str, flags: int = 0) -> Any:
    source = parser.Source(pattern)
    info = parser.Info(flags, source.char_type)
    info.guess_encoding = regex.UNICODE
    try:
        return parser._parse_pattern(source, info)
    except parser._UnscopedFlagSet:
        # A flag inside the pattern applies to all of it, so the parser has to start again.
        return _parse(pattern, info.global_flags)


def _expanded_size(node: Any) -> int:
    """Count the parts of a parsed pattern as if its repeats were written out."""
    if isinstance(node, list | tuple):
        return sum(map(_expanded_size, node))
    if not isinstance(node, parser.RegexBase):
        return 0
    children = [value for name, value in vars(node).items() if name != "_key"]
    copies = 1 + int(getattr(node, "min_count", 0))
    return 1 + _expanded_size(children) * copies
