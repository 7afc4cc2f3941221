"""A task for each figure of a formula. So the plan holds no figure from a file: a worker finds and cites each one."""

import re

from goalgraph_orchestrator.planner.narrow.sketch import Sketch
from goalgraph_orchestrator.planner.narrow.sums.figures import Figure
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.phrases import BLANK, NUMBER, as_number, keywords, title_of
from goalgraph_shared.plans.references import escape
from goalgraph_shared.text import shorten

_CONTEXT_WORDS = 7
_NAME_WORDS = 3
_SENTENCE_CHARS = 300


def add_look_up(sketch: Sketch, figure: Figure) -> str:
    place = figure.sentence, figure.start, figure.end
    words = [word for word in re.findall(r"[^\W\d_]+", _around(*place, _NAME_WORDS)) if keywords(word)]
    objective = f'Find the number that fills the blank: "{_around(*place)}"'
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


def _is_ambiguous(sketch: Sketch, figure: Figure) -> bool:
    """Whether the words around the figure would fit another number of its file as well."""
    clue = keywords(_around(figure.sentence, figure.start, figure.end))
    others = [
        _around(sentence, *number.span()) if sentence == figure.sentence else sentence
        for excerpt in sketch.excerpts
        if excerpt.path == figure.path
        for sentence in excerpt.sentences
        for number in NUMBER.finditer(sentence)
        if (sentence, number.start()) != (figure.sentence, figure.start)
    ]
    return not clue or any(clue <= keywords(each) for each in others)


def _around(sentence: str, start: int, end: int, words: int = _CONTEXT_WORDS) -> str:
    """The words on both sides, up to the next number, so that the plan still fits when the figures change."""
    before = NUMBER.split(sentence[:start])[-1].split(" ")[-words - 1 :]
    after = NUMBER.split(sentence[end:])[0].split(" ")[: words + 1]
    return f"{' '.join(before)}{BLANK}{' '.join(after)}".strip(" ,;$€£(")
