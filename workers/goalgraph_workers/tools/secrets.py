"""Secrets that the settings name for single tools, and how they are kept out of all that is stored."""

import json
import logging
import os
import re
from typing import Any, TypeVar, cast
from urllib.parse import quote, quote_plus

from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.settings import Settings
from goalgraph_shared.toolkit import ToolError

Data = TypeVar("Data")

_MIN_CHARS = 6  # A shorter secret would be found, and hidden, in ordinary text.


class Secrets:
    def __init__(self, settings: Settings) -> None:
        self._granted = settings.secrets
        self._values = _read_values(settings)
        self._name_by_spelling: dict[str, str] = {}
        for name, value in self._values.items():
            for spelling in _spellings(value):
                self._name_by_spelling[spelling] = name
        self._pattern: re.Pattern[str] | None = None
        if self._name_by_spelling:
            longest_first = sorted(self._name_by_spelling, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(re.escape, longest_first)))

    def get(self, tool: str, name: str) -> str:
        if name not in self._granted.get(tool, ()):
            raise ToolError(f'{tool} may not read the secret {name}; grant it with {tool} = ["{name}"] under [secrets]')
        return self.value(name)

    def value(self, name: str) -> str:
        if name not in self._values:
            raise ToolError(f"the secret {name} is not set; put it in the worker's environment or .env")
        return self._values[name]

    def hide(self, data: Data) -> Data:
        """Replace each secret in JSON data by its name."""
        if self._pattern is None:
            return data
        return cast(Data, self._hide(data, self._pattern))

    def hide_so_far(self, text: str) -> str:
        """Hide the secrets in text that is still being written, and hold back an end that could become one."""
        if self._pattern is None:
            return text
        end = self._start_of_unfinished_secret(text)
        # Cutting inside a whole secret would show its first half.
        for secret in self._pattern.finditer(text):
            if secret.start() < end < secret.end():
                end = secret.start()
                break
        return self.hide(text[:end])

    def refuse_in(self, path: str, content: bytes) -> None:
        """Raise `ToolError` if a file's path or content holds a secret."""
        for spelling, name in self._name_by_spelling.items():
            if spelling in path or spelling.encode() in content:
                raise ToolError(f"the file would hold the secret {name}, so it was not written")

    def hide_in_logs(self) -> None:
        if self._pattern is None:
            return
        for handler in logging.root.handlers:
            handler.setFormatter(_HidingFormatter(handler.formatter or logging.Formatter(), self))

    def _start_of_unfinished_secret(self, text: str) -> int:
        """Return the first position from which the text reads like the start of a secret, or else its length."""
        longest = max(map(len, self._name_by_spelling))
        for start in range(max(0, len(text) - longest), len(text)):
            tail = text[start:]
            if any(spelling.startswith(tail) for spelling in self._name_by_spelling):
                return start
        return len(text)

    def _hide(self, data: Any, pattern: re.Pattern[str]) -> Any:
        if isinstance(data, dict):
            return {self._hide(key, pattern): self._hide(value, pattern) for key, value in data.items()}
        if isinstance(data, list):
            return [self._hide(item, pattern) for item in data]
        if isinstance(data, str | int) and pattern.search(str(data)):
            return pattern.sub(self._placeholder, str(data))
        return data

    def _placeholder(self, secret: re.Match[str]) -> str:
        return f"[secret {self._name_by_spelling[secret[0]]}]"


def _read_values(settings: Settings) -> dict[str, str]:
    """Read each secret that the settings name from the environment. One that is not set is left out."""
    values = {}
    for name in _secret_names(settings):
        value = os.environ.get(name, "").strip()
        if not value:
            continue
        if len(value) < _MIN_CHARS:
            raise InvalidInput(f"the secret {name} is too short to be hidden; use {_MIN_CHARS} characters or more")
        values[name] = value
    return values


def _secret_names(settings: Settings) -> set[str]:
    names: set[str] = set()
    for granted in settings.secrets.values():
        names.update(granted)
    for server in settings.mcp_servers.values():
        names.update(server.secrets)
        if server.api_key_variable:
            names.add(server.api_key_variable)
    return names


def _spellings(value: str) -> set[str]:
    """List how a value looks in an address, in JSON and in an exception's message, and each of those in a log line."""
    in_addresses = {quote(value), quote(value, safe=""), quote_plus(value)}
    in_messages = repr(value)[1:-1]
    spellings = {value, _json_escaped(value), in_messages, *in_addresses}
    in_log_lines = {_json_escaped(spelling) for spelling in spellings}
    return spellings | in_log_lines


def _json_escaped(text: str) -> str:
    return json.dumps(text)[1:-1]


class _HidingFormatter(logging.Formatter):
    def __init__(self, inner: logging.Formatter, secrets: Secrets) -> None:
        super().__init__()
        self._inner = inner
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        return self._secrets.hide(self._inner.format(record))
