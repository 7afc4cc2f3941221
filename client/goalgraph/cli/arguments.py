"""`NAME=VALUE` arguments."""

import json
from collections.abc import Sequence
from typing import Any

from goalgraph_shared.problems import InvalidInput


def pairs(flag: str, given: Sequence[str]) -> dict[str, str]:
    for each in given:
        if "=" not in each:
            raise InvalidInput(f"{flag} takes NAME=VALUE, but got {each!r}")
    return {name.strip(): value for name, _, value in (each.partition("=") for each in given)}


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text
