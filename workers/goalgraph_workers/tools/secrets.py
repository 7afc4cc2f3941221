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

_MIN_CHARS = 6  # A shorter one would be found, and hidden, in ordinary text.


class Secrets:
    def __init__(self, settings: Settings) -> None:
        self._granted = settings.secrets
        names = {name for each in settings.secrets.values() for name in each}
        for server in settings.mcp_servers.values():
            names.update(filter(None, [*server.secrets, server.api_key_variable]))
        self._values = {name: value for name in names if (value := os.environ.get(name, "").strip())}
        for name, value in self._values.items():
            if len(value) < _MIN_CHARS:
                raise InvalidInput(f"the secret {name} is too short to be hidden; use {_MIN_CHARS} characters or more")
        self._names = {form: name for name, value in self._values.items() for form in _forms(value)}
        longest_first = sorted(self._names, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first))) if self._names else None

    def get(self, tool: str, name: str) -> str:
        if name not in self._granted.get(tool, ()):
            raise ToolError(f'{tool} may not read the secret {name}; grant it with {tool} = ["{name}"] under [secrets]')
        return self.value(name)

    def value(self, name: str) -> str:
        if name not in self._values:
            raise ToolError(f"the secret {name} is not set; put it in the worker's environment or .env")
        return self._values[name]

    def hide(self, data: Data) -> Data:
        """JSON data with each secret replaced by its name."""
        return data if self._pattern is None else cast(Data, self._hidden(data, self._pattern))

    def hide_so_far(self, text: str) -> str:
        """For text that is still being written: an end that could become a secret is held back."""
        if self._pattern is None:
            return text
        tail = range(max(0, len(text) - max(map(len, self._names))), len(text))
        end = next((at for at in tail if any(form.startswith(text[at:]) for form in self._names)), len(text))
        end = next((found.start() for found in self._pattern.finditer(text) if found.start() < end < found.end()), end)
        return self.hide(text[:end])

    def refuse_in(self, path: str, content: bytes) -> None:
        for form, name in self._names.items():
            if form in path or form.encode() in content:
                raise ToolError(f"the file would hold the secret {name}, so it was not written")

    def hide_in_logs(self) -> None:
        if self._pattern is not None:
            for handler in logging.root.handlers:
                handler.setFormatter(_Hiding(handler.formatter or logging.Formatter(), self))

    def _hidden(self, data: Any, pattern: re.Pattern[str]) -> Any:
        if isinstance(data, dict):
            return {self._hidden(key, pattern): self._hidden(value, pattern) for key, value in data.items()}
        if isinstance(data, list):
            return [self._hidden(each, pattern) for each in data]
        if isinstance(data, str | int) and pattern.search(str(data)):
            return pattern.sub(lambda match: f"[secret {self._names[match[0]]}]", str(data))
        return data


def _forms(value: str) -> set[str]:
    """How a value looks in an address, in JSON and in an exception's message, and each of those in a log line."""
    forms = {value, quote(value), quote(value, safe=""), quote_plus(value), json.dumps(value)[1:-1], repr(value)[1:-1]}
    return forms | {json.dumps(form)[1:-1] for form in forms}


class _Hiding(logging.Formatter):
    def __init__(self, inner: logging.Formatter, secrets: Secrets) -> None:
        super().__init__()
        self._inner, self._secrets = inner, secrets

    def format(self, record: logging.LogRecord) -> str:
        return self._secrets.hide(self._inner.format(record))
