"""The values that an agent has been given, so that an irreversible call with an invented one can be sent back."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.origins import leaves
from goalgraph_shared.problems import InvalidInput

_WORD = re.compile(r"[A-Za-z0-9]+(?:(?:[-_@./:+]|,(?=\d))[A-Za-z0-9]+)*")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_NEGATIVE_NUMBER = re.compile(rf"(?<![A-Za-z\d])[-\u2212]({_NUMBER.pattern})")
_WITH_DECIMAL_POINT = re.compile(r"(\d+|\d{1,3}(,\d{3})+)(\.\d+)?")
_IDENTIFIER_WITH_DIGITS = re.compile(r"(?<![a-z\d])[a-z]+[-_]?\d[\w-]*", re.ASCII)
_MARK_OF_IDENTIFIER = re.compile(r"[\d@_]")
_MAX_NAMED = 5


class KnownValues:
    def __init__(self) -> None:
        self._given: list[Any] = []

    def add(self, *data: Any) -> None:
        self._given += data

    def require(self, args: dict[str, Any], parameters: JsonSchema) -> None:
        """Raises `InvalidInput` for a number or an identifier that was not given, and that the tool does not offer."""
        known = leaves([self._given, list(_offered(parameters))])
        text = "\n".join(map(str, known)).casefold()
        numbers = _numbers_in(text)
        guessed = []
        for value in leaves(args):
            if isinstance(value, str):
                words = filter(_MARK_OF_IDENTIFIER.search, _WORD.findall(value))
                guessed += [word for word in words if not _is_known(word, text, numbers)]
            elif Decimal(str(value)) not in numbers:
                guessed.append(str(value))
        if guessed:
            raise InvalidInput(
                f"refused: this call cannot be undone, and {', '.join(guessed[:_MAX_NAMED])} stands nowhere in the "
                "goal, your inputs or a tool's result. Look the value up or work it out with a tool; else give up"
            )


def _numbers_in(text: str) -> set[Decimal]:
    # The digits in an identifier such as A17 are no amount.
    amounts = _IDENTIFIER_WITH_DIGITS.sub(" ", text)
    numbers = {value for written in _NUMBER.findall(amounts) for value in _readings(written)}
    numbers |= {-value for written in _NEGATIVE_NUMBER.findall(text) for value in _readings(written)}
    return numbers


def _is_known(word: str, text: str, numbers: set[Decimal]) -> bool:
    if _NUMBER.fullmatch(word) and _readings(word) & numbers:
        return True
    return re.search(rf"(?<![a-z\d]){re.escape(word.casefold())}(?![a-z\d])", text) is not None


def _readings(written: str) -> set[Decimal]:
    """A number may be written with a decimal point or with a decimal comma, so both readings count."""
    spellings = (written, written.translate(str.maketrans(".,", ",.")))
    return {Decimal(each.replace(",", "")) for each in spellings if _WITH_DECIMAL_POINT.fullmatch(each)}


def _offered(schema: Any) -> Iterator[Any]:
    """Gives the values that a schema itself names."""
    if isinstance(schema, list):
        for each in schema:
            yield from _offered(each)
    elif isinstance(schema, dict):
        for keyword, each in schema.items():
            if keyword in ("enum", "const", "default"):
                yield each
            else:
                yield from _offered(each)
