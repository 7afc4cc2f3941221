"""What the units of a question say about its formula. A small model does not notice when they do not fit."""

import re

from goalgraph_shared.phrases import NUMBER, keywords

_PER = re.compile(r"\bper (?!cent\b)(\w+)", re.IGNORECASE)
_RATE = re.compile(r"\d( \w+)? (a|an|per|each|every)\b|\d ?[/%]|\b(each|per)\b", re.IGNORECASE)
_ASKS_MONEY = re.compile(r"\bhow much (is|are|was|do|does|did|will)\b|\bwhat\b.*\b(costs?|pay|price)\b", re.IGNORECASE)
_AMOUNT = re.compile(rf"[$€£]({NUMBER.pattern})")


def ratio(question: str, facts: str) -> str | None:
    """For "nurses per bed" and two plain numbers, of which one counts beds: the other, divided by that one."""
    numbers = list(NUMBER.finditer(facts))
    if not (unit := _PER.search(question)) or len(numbers) != 2 or _RATE.search(facts) or NUMBER.search(question):
        return None
    counts = [keywords(unit[1]) == keywords(re.split(r"\W+", facts[each.end() :] + " ")[1]) for each in numbers]
    if sum(counts) != 1:
        return None
    return " / ".join(each[0].replace(",", "") for each in (numbers[::-1] if counts[0] else numbers))


def amounts_due(question: str, facts: str) -> list[str]:
    """The sums of money of which a formula must use one, if it is to give money."""
    return [each.replace(",", "") for each in _AMOUNT.findall(facts)] if _ASKS_MONEY.search(question) else []
