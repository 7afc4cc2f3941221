"""Arithmetic. The model finds a formula over the figures that it is shown, and `calculate` does the sums."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

from goalgraph_orchestrator.planner.narrow.figures import PERCENT, Figure, figures_in
from goalgraph_orchestrator.planner.narrow.look_ups import add_look_up
from goalgraph_orchestrator.planner.narrow.relevance import related_figures, showing_only
from goalgraph_orchestrator.planner.narrow.sketch import Sketch
from goalgraph_orchestrator.planner.narrow.units import ratio, units_fit
from goalgraph_orchestrator.planner.narrow.wording import asks_dates, asks_percent, in_digits, is_over_months
from goalgraph_orchestrator.planner.narrow.working import LITERAL, formula_of
from goalgraph_shared.excerpts import Excerpt, is_named_in, with_question
from goalgraph_shared.models.forms import record
from goalgraph_shared.phrases import NUMBER, keywords, title_of

_CONSTANTS = [*map(str, range(1, 13)), "24", "30", "36", "48", "52", "60", "100", "365", "1000"]
_MAX_TERMS = 8
_MAX_NESTING = 2


async def add_formula(sketch: Sketch, name: str, question: str, excerpts: list[Excerpt], *, is_goal: bool) -> str:
    """Add the tasks that work out the number which the question asks for. Returns a reference to it.

    The goal's own question takes two numbers or more. One that measures an option may be answered by a single one.
    """
    question = in_digits(question, excerpts)
    given = list(figures_in(Excerpt("", [question]), with_years=asks_dates(question)))
    topic = question if is_goal else f"{question} {sketch.goal}"
    figures = related_figures(excerpts, topic, at_least=2 - len(given) if is_goal else 1)
    if len(figures) == 1 and not given:
        formula = figures[0].digits  # With nothing to work out, a model would only invent something.
    else:
        shown = showing_only(figures, excerpts)
        # In words the model mixes up monthly and one-time charges, which in a formula it does not.
        in_words = is_goal and not is_over_months(question, shown)
        formula = ratio(question, figures) or await _from_model(sketch, question, shown, figures, given, in_words)
    if asks_percent(question) and "/" in formula and "100" not in LITERAL.findall(formula):
        formula = f"({formula}) * 100"
    if "difference" in question.lower() and " - " in formula:
        formula = f"abs({formula})"
    expression = _with_look_ups(sketch, formula, question, figures, given)
    if re.fullmatch(r"\$\{\w+\}", expression):
        return expression
    return sketch.add(name, role=sketch.role_with("calculate"), tool="calculate", args={"expression": expression})


async def _from_model(
    sketch: Sketch, question: str, shown: list[Excerpt], figures: list[Figure], given: list[Figure], in_words: bool
) -> str:
    """What it works out in words. If that looks wrong, what it writes as a formula, unless that looks no better."""
    known = [*(spelling for each in figures + given for spelling in _spellings(each)), *_CONSTANTS]
    worked_out = formula_of(await sketch.write("working", _as_problem(shown, question)), known) if in_words else None
    is_stated = not given and any(worked_out == each.digits for each in figures)
    if worked_out and (is_stated or not _doubts(worked_out, question, figures, given)):
        return worked_out
    pattern = {"type": "string", "pattern": f"^{_expression(known)}$"}
    form = await sketch.ask("formula", _without_commas(with_question(shown, question)), record(formula=pattern))
    return min(filter(None, [worked_out, form["formula"]]), key=lambda each: _doubts(each, question, figures, given))


def _doubts(formula: str, question: str, figures: list[Figure], given: list[Figure]) -> int:
    """How many signs there are that it is wrong."""
    uses = Counter(LITERAL.findall(formula))
    counts = {each: sum(uses[spelling] for spelling in _spellings(each)) for each in figures + given}
    # A percentage is often taken of a figure and then added to it.
    may_repeat = asks_percent(question) or any(each.unit == PERCENT for each in counts)
    stated = Counter([*(each.digits for each in counts), *_CONSTANTS])
    repeats = not may_repeat and any(counts[each] > stated[each.digits] for each in figures)
    return 2 * (not units_fit(formula, question, [*counts])) + repeats + (0 in counts.values())


def _with_look_ups(sketch: Sketch, formula: str, question: str, figures: list[Figure], given: list[Figure]) -> str:
    in_question = {spelling for each in given for spelling in _spellings(each)}
    wanted = keywords(question)
    unused = sorted(figures, key=lambda each: -len(wanted & keywords(f"{each.path} {each.sentence}")))

    def look_up(literal: re.Match[str]) -> str:
        places = [each for each in unused if literal[0] in _spellings(each)]
        if not places or (literal[0] in in_question and literal[0] != formula):
            return literal[0]
        # The same number in several places is taken from each in turn, best match first.
        unused.append(unused.pop(unused.index(places[0])))
        return _spellings(places[0])[literal[0]].format(add_look_up(sketch, places[0]))

    return LITERAL.sub(look_up, formula)


def _as_problem(shown: list[Excerpt], question: str) -> str:
    """Like a problem from a school book, which is what the model knows best."""

    def facts(excerpt: Excerpt) -> str:
        needs_title = is_named_in(excerpt.path, question) and not is_named_in(excerpt.path, excerpt.text)
        return f"{title_of(excerpt.path)}: {excerpt.text}" if needs_title else excerpt.text

    return _without_commas("\n".join([*map(facts, shown), question]))


def _without_commas(text: str) -> str:
    return NUMBER.sub(lambda number: number[0].replace(",", ""), text)


def _spellings(figure: Figure) -> dict[str, str]:
    """Each way in which a formula may write it, with how that follows from the figure."""
    value = Decimal(figure.digits)
    uses = {value: "{}"}
    if figure.unit == PERCENT:
        uses = {1 - value / 100: "(1 - {} / 100)", 1 + value / 100: "(1 + {} / 100)", value / 100: "({} / 100)"} | uses
    spellings = {f"{each:.2f}": use for each, use in uses.items() if each % 1 and not each * 100 % 1}
    return spellings | {f"{form:f}": use for each, use in uses.items() for form in (each, each.normalize())}


def _expression(literals: Iterable[str]) -> str:
    """Well-formed arithmetic over these numbers and no others, so the model cannot slip in a sum of its own."""
    number, expression = "|".join(each.replace(".", r"\.") for each in dict.fromkeys(literals)), ""
    for _ in range(_MAX_NESTING + 1):
        term = rf"({number}|\({expression}\))" if expression else f"({number})"
        expression = f"{term}( [-+*/] {term}){{0,{_MAX_TERMS - 1}}}"
    return expression
