"""A small model is asked for a formula in up to three ways. Each has its own faults, so agreement counts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from goalgraph_orchestrator.planner.narrow.sketch import Sketch
from goalgraph_orchestrator.planner.narrow.sums.figures import PERCENT, YEAR, Figure
from goalgraph_orchestrator.planner.narrow.sums.mending import mended
from goalgraph_orchestrator.planner.narrow.sums.units import units_fit
from goalgraph_orchestrator.planner.narrow.sums.wording import asks_percent, asks_year
from goalgraph_orchestrator.planner.narrow.sums.working import LITERAL, formula_of
from goalgraph_shared.arithmetic import value_of
from goalgraph_shared.excerpts import Excerpt, with_question
from goalgraph_shared.models.forms import record
from goalgraph_shared.phrases import NUMBER, keywords, title_of
from goalgraph_shared.problems import InvalidInput

_CONSTANTS = [*map(str, range(1, 13)), "24", "30", "36", "48", "52", "60", "100", "365", "1000"]
_MAX_TERMS = 8
_MAX_NESTING = 2


@dataclass(frozen=True)
class Problem:
    question: str
    shown: list[Excerpt]
    figures: list[Figure]
    """Those of the files."""
    given: list[Figure]
    """Those of the question."""

    @cached_property
    def literals(self) -> list[str]:
        """The numbers that a formula may hold."""
        return [*(spelling for each in self.figures + self.given for spelling in each.spellings), *_CONSTANTS]


async def agreed_formula(sketch: Sketch, problem: Problem) -> str:
    opinions = [await written_formula(sketch, problem)]
    for prompt in ("working", "answering"):
        if _is_stated(opinions[-1], problem):
            return opinions[-1]
        opinions += filter(None, [await _from_words(sketch, prompt, problem)])
        if len(opinions) > 1 and len({*map(_value, opinions)}) == 1 and not _doubts(opinions[0], problem):
            break
    votes = Counter(map(_value, opinions))
    return min(opinions, key=lambda each: (_doubts(each, problem), -votes[_value(each)]))


async def written_formula(sketch: Sketch, problem: Problem) -> str:
    # A year is picked. Left free, the model subtracts a person's two dates.
    years = [each.digits for each in problem.figures if each.unit == YEAR and asks_year(problem.question)]
    allowed = f"({'|'.join(dict.fromkeys(years))})" if years else _expression(problem.literals)
    asked = _without_commas(with_question(problem.shown, problem.question))
    form = await sketch.ask("formula", asked, record(formula={"type": "string", "pattern": f"^{allowed}$"}))
    return mended(form["formula"], problem.question, problem.figures + problem.given)


async def _from_words(sketch: Sketch, prompt: str, problem: Problem) -> str | None:
    formula = formula_of(await sketch.write(prompt, _as_in_a_school_book(problem)), problem.literals)
    return formula and mended(formula, problem.question, problem.figures + problem.given)


def _is_stated(formula: str, problem: Problem) -> bool:
    is_a_figure = not problem.given and any(formula == each.digits for each in problem.figures)
    return is_a_figure and units_fit(formula, problem.question, problem.figures)


def _doubts(formula: str, problem: Problem) -> int:
    """How much there is to suggest that it is wrong."""
    uses = Counter(LITERAL.findall(formula))
    counts = {each: sum(uses[spelling] for spelling in each.spellings) for each in problem.figures + problem.given}
    # A percentage is often taken of a figure and then added to it.
    may_repeat = asks_percent(problem.question) or any(each.unit == PERCENT for each in counts)
    stated = Counter([*(each.digits for each in counts), *_CONSTANTS])
    repeats = not may_repeat and any(counts[each] > stated[each.digits] for each in problem.figures)
    value = _value(formula)
    is_unlikely = value is None or value < 0 or not units_fit(formula, problem.question, [*counts])
    return 2 * is_unlikely + repeats + (0 in counts.values())


def _value(formula: str) -> float | None:
    try:
        return round(value_of(formula), 6)
    except InvalidInput:
        return None


def _as_in_a_school_book(problem: Problem) -> str:
    """The form that the model knows best."""

    def facts(excerpt: Excerpt) -> str:
        needs_title = keywords(title_of(excerpt.path)) & keywords(problem.question) - keywords(excerpt.text)
        return f"{title_of(excerpt.path)}: {excerpt.text}" if needs_title else excerpt.text

    return _without_commas("\n".join([*map(facts, problem.shown), problem.question]))


def _without_commas(text: str) -> str:
    return NUMBER.sub(lambda number: number[0].replace(",", ""), text)


def _expression(literals: Iterable[str]) -> str:
    """Well-formed arithmetic over these numbers and no others, so the model cannot slip in a sum of its own."""
    number, expression = "|".join(each.replace(".", r"\.") for each in dict.fromkeys(literals)), ""
    for _ in range(_MAX_NESTING + 1):
        term = rf"({number}|\({expression}\))" if expression else f"({number})"
        expression = f"{term}( [-+*/] {term}){{0,{_MAX_TERMS - 1}}}"
    return expression
