"""Arithmetic. The model writes a formula over the numbers that it was shown, and each of those becomes a look-up.

So the plan holds no figure from a file: a worker finds and cites each one, and `calculate` does the sums.
"""

import re
from dataclasses import dataclass
from decimal import Decimal

from goalgraph_orchestrator.planner.narrow.sketch import Sketch
from goalgraph_orchestrator.planner.narrow.units import amounts_due, ratio
from goalgraph_orchestrator.planner.narrow.wording import clauses, in_digits, without_distractions
from goalgraph_orchestrator.planner.narrow.working import LITERAL, formula_of
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.excerpts import Excerpt, with_question
from goalgraph_shared.models.forms import record
from goalgraph_shared.phrases import BLANK, NUMBER, as_number, keywords, title_of
from goalgraph_shared.plans.references import escape
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import shorten

_CONSTANTS = [*map(str, range(1, 13)), "24", "30", "36", "48", "52", "60", "100", "365", "1000"]
_MAX_TERMS = 8
_MAX_NESTING = 2
_CONTEXT_WORDS = 7
_SENTENCE_CHARS = 300
_ASKS_PERCENT = re.compile(r"\b(what|how many) per ?cent", re.IGNORECASE)
_WORKING: JsonSchema = {"type": "string", "maxLength": 500}


@dataclass(frozen=True)
class _Figure:
    """A number where it stands in a file, and how the formula uses it."""

    path: str
    sentence: str
    start: int
    end: int
    use: str = "{}"


async def add_formula(
    sketch: Sketch, name: str, question: str, excerpts: list[Excerpt], *, in_words: bool = False
) -> str:
    """Add the tasks that work out the number which the question asks for. Returns a reference to it."""
    related = without_distractions(excerpts, f"{question} {sketch.goal}")
    question = in_digits(question, related)
    given = _given(question)
    if in_words and len(_numbers(related)) < 2 and not given:
        related = excerpts  # A calculation takes two numbers, so too much was left out.
    figures = _figures(excerpts, related)
    shown = NUMBER.sub(lambda number: number[0].replace(",", ""), with_question(related, question))
    known = [*figures, *given, *_CONSTANTS]
    if len(numbers := _numbers(related)) == 1 and not given:
        formula = numbers[0].replace(",", "")  # With nothing to work out, a model would only invent something.
    else:
        facts = " ".join(each.text for each in related)
        formula = ratio(question, facts) or await _from_model(sketch, shown, known, in_words=in_words)
        amounts = amounts_due(question, facts)
        if amounts and not set(map(float, amounts)) & set(map(float, LITERAL.findall(formula))):
            formula = await _from_form(sketch, shown, f"^({_any_of(amounts)})( [-+*/] {_expression(known)})?$")
    if _ASKS_PERCENT.search(question) and "/" in formula and "100" not in LITERAL.findall(formula):
        formula = f"({formula}) * 100"
    wanted = keywords(question)

    def look_up(literal: re.Match[str]) -> str:
        places = figures.get(literal[0], [])
        if literal[0] in (*given, *_CONSTANTS) and literal[0] != formula:
            places = [each for each in places if literal[0] not in given and _is_meant(each, wanted)]
        if not places:
            return literal[0]
        # The same figure in several places is taken from each in turn, best match first.
        figure = max(places, key=lambda each: len(wanted & keywords(f"{each.path} {each.sentence}")))
        figures[literal[0]] = [each for each in places if each != figure] or places
        return figure.use.format(_add_look_up(sketch, figure))

    expression = LITERAL.sub(look_up, formula)
    if re.fullmatch(r"\$\{\w+\}", expression):
        return expression
    return sketch.add(name, role=sketch.role_with("calculate"), tool="calculate", args={"expression": expression})


async def _from_model(sketch: Sketch, shown: str, known: list[str], *, in_words: bool) -> str:
    worked_out = await _from_working(sketch, shown, known) if in_words else None
    return worked_out or await _from_form(sketch, shown, f"^{_expression(known)}$")


async def _from_working(sketch: Sketch, shown: str, known: list[str]) -> str | None:
    try:
        return formula_of((await sketch.ask("working", shown, record(working=_WORKING)))["working"], known)
    except InvalidInput:
        return None


async def _from_form(sketch: Sketch, shown: str, pattern: str) -> str:
    form = await sketch.ask("formula", shown, record(formula={"type": "string", "pattern": pattern}))
    return str(form["formula"])


def _is_meant(figure: _Figure, wanted: set[str]) -> bool:
    """The 12 of "a year" is not the 12 of "12 parking spaces", but no constant is written as "$12"."""
    return figure.sentence[: figure.start].endswith(tuple("$€£")) or bool(wanted & keywords(_around(figure, 3)))


def _add_look_up(sketch: Sketch, figure: _Figure) -> str:
    words = [word for word in re.findall(r"[^\W\d_]+", _around(figure, 3)) if keywords(word)]
    objective = f'Find the number that fills the blank: "{_around(figure, _CONTEXT_WORDS)}"'
    schema: JsonSchema = {"type": "number"}
    if _is_ambiguous(sketch, figure):
        # Such a look-up only confirms and cites the figure. If that changes, the task fails and is planned again.
        written = figure.sentence[figure.start : figure.end]
        objective = f'Confirm the number {written} in: "{shorten(figure.sentence, _SENTENCE_CHARS)}"'
        schema["const"] = as_number(written)
    return sketch.add(
        " ".join([*title_of(figure.path).split()[:2], *words]),
        role=sketch.role_with("search_files"),
        objective=escape(objective),
        tools=["search_files"],
        reads=[figure.path],
        output_schema=schema,
        checks=[{"quotes": True}],
    )


def _is_ambiguous(sketch: Sketch, figure: _Figure) -> bool:
    """Whether the words around the figure would fit another number of its file as well."""
    clue = keywords(_around(figure, _CONTEXT_WORDS))
    others = [
        _Figure(figure.path, sentence, *number.span())
        for excerpt in sketch.excerpts
        if excerpt.path == figure.path
        for sentence in excerpt.sentences
        for number in NUMBER.finditer(sentence)
        if (sentence, number.start()) != (figure.sentence, figure.start)
    ]
    return not clue or any(
        clue <= keywords(_around(each, _CONTEXT_WORDS) if each.sentence == figure.sentence else each.sentence)
        for each in others
    )


def _around(figure: _Figure, words: int) -> str:
    """The words on both sides, up to the next number, so that the plan still fits when the figures change."""
    before = NUMBER.split(figure.sentence[: figure.start])[-1].split(" ")[-words - 1 :]
    after = NUMBER.split(figure.sentence[figure.end :])[0].split(" ")[: words + 1]
    return f"{' '.join(before)}{BLANK}{' '.join(after)}".strip(" ,;$€£(")


def _figures(excerpts: list[Excerpt], shown: list[Excerpt]) -> dict[str, list[_Figure]]:
    """Those of the sentences that are shown, whole or in part, by each way in which a formula may spell them."""
    figures: dict[str, list[_Figure]] = {}
    for excerpt, kept in zip(excerpts, shown, strict=True):
        for sentence in (each for each in excerpt.sentences if any(part in kept.text for part in clauses(each))):
            for number in NUMBER.finditer(sentence):
                for spelling, use in _spellings(number).items():
                    figures.setdefault(spelling, []).append(_Figure(excerpt.path, sentence, *number.span(), use))
    return figures


def _numbers(excerpts: list[Excerpt]) -> list[str]:
    return NUMBER.findall(" ".join(each.text for each in excerpts))


def _given(question: str) -> list[str]:
    return [spelling for number in NUMBER.finditer(question) for spelling in _spellings(number)]


def _spellings(number: re.Match[str]) -> dict[str, str]:
    value = Decimal(number[0].replace(",", ""))
    uses = {value: "{}"}
    if re.match(r" ?(%|per ?cent)", number.string[number.end() :]):
        uses = {1 - value / 100: "(1 - {} / 100)", 1 + value / 100: "(1 + {} / 100)", value / 100: "({} / 100)"} | uses
    spellings = {f"{each:.2f}": use for each, use in uses.items() if each % 1 and not each * 100 % 1}
    return spellings | {f"{form:f}": use for each, use in uses.items() for form in (each, each.normalize())}


def _expression(literals: list[str]) -> str:
    """Well-formed arithmetic over these numbers and no others, so the model cannot slip in a sum of its own."""
    number, expression = _any_of(literals), ""
    for _ in range(_MAX_NESTING + 1):
        term = rf"({number}|\({expression}\))" if expression else f"({number})"
        expression = f"{term}( [-+*/] {term}){{0,{_MAX_TERMS - 1}}}"
    return expression


def _any_of(literals: list[str]) -> str:
    return "|".join(each.replace(".", r"\.") for each in dict.fromkeys(literals))
