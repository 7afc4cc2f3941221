"""The lists of records in a JSON or JSON Lines file."""

import json
from typing import Any

from goalgraph_shared.tables.grid import MalformedTable

Records = list[dict[str, Any]]


def records_by_label(text: str, suffix: str) -> dict[str, Records]:
    """An object that holds lists of records gives each list under its key."""
    values = _json_values(text)
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    elif len(values) == 1 and suffix == ".json" and isinstance(values[0], dict):
        if found := _lists_within(values[0]):
            return found
        values = _data_frame(values[0]) or values
    if not values:
        return {}
    return {"": list(map(as_record, values))}


def as_record(value: Any) -> dict[str, Any]:
    """A value that is no object becomes the one column `value`."""
    if isinstance(value, dict):
        return value
    return {"value": value}


def _lists_within(wrapper: Any) -> dict[str, Records]:
    """Return the lists of records in an object, or else those in the objects within it."""
    if not isinstance(wrapper, dict):
        return {}
    lists = {key: value for key, value in wrapper.items() if value and isinstance(value, list)}
    if found := {key: value for key, value in lists.items() if all(isinstance(each, dict) for each in value)}:
        return found
    return {f"{key}.{label}": each for key, value in wrapper.items() for label, each in _lists_within(value).items()}


def _data_frame(outer: dict[str, Any]) -> Records | None:
    """pandas writes an object for each column, all with the same keys, which label the rows."""
    first: Any = next(iter(outer.values()), None)
    if not all(isinstance(each, dict) and each.keys() == first.keys() for each in outer.values()) or not first:
        return None
    rows = outer
    if _holds_columns(outer, list(first)):
        rows = {label: {name: column[label] for name, column in outer.items()} for label in first}
    if list(rows) == list(map(str, range(len(rows)))):
        return list(rows.values())
    index = "row_index" if "index" in outer or "index" in first else "index"
    return [{index: label, **row} for label, row in rows.items()]


def _holds_columns(outer: dict[str, dict[str, Any]], inner_keys: list[str]) -> bool:
    """The objects may be the rows instead. Then it is they that are numbered, or they mix text and numbers."""
    if "0" in inner_keys or "0" in outer:
        return "0" in inner_keys
    kinds = ({isinstance(value, str) for value in each.values() if value is not None} for each in outer.values())
    return not any(len(each) > 1 for each in kinds)


def _json_values(text: str) -> list[Any]:
    """Parse values that follow one another, as in JSON Lines."""
    decoder = json.JSONDecoder()
    values = []
    at = 0
    while at < len(text):
        if text[at].isspace():
            at += 1
            continue
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise MalformedTable(f"line {error.lineno} is not JSON ({error.msg}); mend it") from None
        values.append(value)
    return values
