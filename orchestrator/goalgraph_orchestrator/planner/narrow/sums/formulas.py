"""Arithmetic. The model finds a formula over the figures that it is shown, and `calculate` does the sums."""

import re

from goalgraph_orchestrator.planner.narrow.sketch import Sketch
from goalgraph_orchestrator.planner.narrow.sums.figures import figures_in
from goalgraph_orchestrator.planner.narrow.sums.look_ups import add_look_up
from goalgraph_orchestrator.planner.narrow.sums.opinions import Problem, agreed_formula, written_formula
from goalgraph_orchestrator.planner.narrow.sums.relevance import related_figures, showing_only
from goalgraph_orchestrator.planner.narrow.sums.stated import is_for_other_period
from goalgraph_orchestrator.planner.narrow.sums.units import ratio
from goalgraph_orchestrator.planner.narrow.sums.wording import asks_dates, in_digits, is_over_months
from goalgraph_orchestrator.planner.narrow.sums.working import LITERAL
from goalgraph_shared.excerpts import Excerpt
from goalgraph_shared.phrases import keywords


async def add_formula(sketch: Sketch, name: str, question: str, excerpts: list[Excerpt], *, is_goal: bool) -> str:
    """Add the tasks that work out the number which the question asks for. Returns a reference to it.

    The goal's own question takes two numbers or more. One that measures an option may be answered by a single one.
    """
    question = in_digits(question, excerpts)
    given = list(figures_in(Excerpt("", [question]), with_years=asks_dates(question)))
    topic = question if is_goal else f"{question} {sketch.goal}"
    figures = related_figures(excerpts, topic, at_least=2 - len(given) if is_goal else 1)
    problem = Problem(question, showing_only(figures, excerpts), figures, given)
    expression = _with_look_ups(sketch, await _formula(sketch, problem, is_goal), problem)
    if re.fullmatch(r"\$\{\w+\}", expression):
        return expression
    return sketch.add(name, role=sketch.role_with("calculate"), tool="calculate", args={"expression": expression})


async def _formula(sketch: Sketch, problem: Problem, is_goal: bool) -> str:
    match problem.figures:
        case [only] if not problem.given and not is_for_other_period(only, problem.question):
            return only.digits  # With nothing to work out, a model would only invent something.
    if formula := ratio(problem.question, problem.figures):
        return formula
    # In words the model mixes up monthly and one-time charges, which in a formula it does not.
    if is_goal and not is_over_months(problem.question, problem.shown):
        return await agreed_formula(sketch, problem)
    return await written_formula(sketch, problem)


def _with_look_ups(sketch: Sketch, formula: str, problem: Problem) -> str:
    in_question = {spelling for each in problem.given for spelling in each.spellings}
    wanted = keywords(problem.question)
    unused = sorted(problem.figures, key=lambda each: -len(wanted & keywords(f"{each.path} {each.sentence}")))

    def look_up(literal: re.Match[str]) -> str:
        places = [each for each in unused if literal[0] in each.spellings]
        if not places or (literal[0] in in_question and literal[0] != formula):
            return literal[0]
        # The same number in several places is taken from each in turn, best match first.
        unused.append(unused.pop(unused.index(places[0])))
        return places[0].spellings[literal[0]].format(add_look_up(sketch, places[0]))

    return LITERAL.sub(look_up, formula)
