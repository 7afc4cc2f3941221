"""JSON and JSON Lines, as lists of records."""

import json
from typing import Any

from goalgraph_workers.readers.document import Unreadable, suffix_of


def read_records(path: str, text: str) -> dict[str, list[dict[str, Any]]]:
    """By label: an object that holds lists of records gives each under its key."""
    data = _values(path, text)
    if len(data) == 1 and isinstance(data[0], list):
        data = data[0]
    elif len(data) == 1 and isinstance(data[0], dict) and suffix_of(path) == ".json":
        lists = {key: value for key, value in data[0].items() if value and isinstance(value, list)}
        if found := {key: value for key, value in lists.items() if all(isinstance(each, dict) for each in value)}:
            return found
    return {"": [each if isinstance(each, dict) else {"value": each} for each in data]} if data else {}


def _values(path: str, text: str) -> list[Any]:
    decoder, values, at = json.JSONDecoder(), [], 0
    while at < len(text):
        if text[at].isspace():
            at += 1
            continue
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise Unreadable(path, f"line {error.lineno} is not JSON ({error.msg}); mend it") from None
        values.append(value)
    return values
