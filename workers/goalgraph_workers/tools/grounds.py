"""The values that an agent has been given, so that an irreversible call with an invented one can be sent back."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.problems import InvalidInput

_WORD = re.compile(r"[A-Za-z0-9]+(?:(?:[-_@./:+]|,(?=\d))[A-Za-z0-9]+)*")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_WITH_POINT = re.compile(r"(\d+|\d{1,3}(,\d{3})+)(\.\d+)?")
_IDENTIFYING = re.compile(r"[\d@_]")
_SIGNED = re.compile(rf"(?<![A-Za-z\d])[-\u2212]({_NUMBER.pattern})")
_MAX_NAMED = 5


class Grounds:
    def __init__(self) -> None:
        self._given: list[Any] = []

    def add(self, *data: Any) -> None:
        self._given += data

    def require(self, args: dict[str, Any], parameters: JsonSchema) -> None:
        """Raises `InvalidInput` for a number or an identifier that was not given, and that the tool does not offer."""
        text = "\n".join(map(str, _leaves([self._given, list(_offered(parameters))]))).casefold()
        # The digits in an identifier such as A17 are no amount.
        amounts = re.sub(r"(?<![a-z\d])[a-z]+[-_]?\d[\w-]*", " ", text, flags=re.ASCII)
        numbers = {value for written in _NUMBER.findall(amounts) for value in _readings(written)}
        numbers |= {-value for written in _SIGNED.findall(text) for value in _readings(written)}

        def is_given(word: str) -> bool:
            if _NUMBER.fullmatch(word) and _readings(word) & numbers:
                return True
            return re.search(rf"(?<![a-z\d]){re.escape(word.casefold())}(?![a-z\d])", text) is not None

        guessed = []
        for value in _leaves(args):
            if isinstance(value, str):
                guessed += [word for word in _WORD.findall(value) if _IDENTIFYING.search(word) and not is_given(word)]
            elif Decimal(str(value)) not in numbers:
                guessed.append(str(value))
        if guessed:
            raise InvalidInput(
                f"refused: this call cannot be undone, and {', '.join(guessed[:_MAX_NAMED])} stands nowhere in the "
                "goal, your inputs or a tool's result. Look the value up or work it out with a tool; else give up"
            )


def _leaves(data: Any) -> Iterator[str | int | float]:
    if isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from _leaves(each)
    elif isinstance(data, str | int | float) and not isinstance(data, bool):
        yield data


def _offered(schema: Any) -> Iterator[Any]:
    if isinstance(schema, dict | list):
        for key, each in schema.items() if isinstance(schema, dict) else enumerate(schema):
            yield from [each] if key in ("enum", "const", "default") else _offered(each)


def _readings(written: str) -> set[Decimal]:
    """With a decimal point, and with a decimal comma."""
    spellings = (written, written.translate(str.maketrans(".,", ",.")))
    return {Decimal(each.replace(",", "")) for each in spellings if _WITH_POINT.fullmatch(each)}
