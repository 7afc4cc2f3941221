"""Answering by pointing: a constrained model picks its answer from what the passages hold, so it can invent none."""

import re
from typing import Any

from goalgraph_shared.contracts.outcome import Source, TaskFailed
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.excerpts import Excerpt, trimmed, unknown_names, with_question
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.models.forms import fill, record
from goalgraph_shared.phrases import BLANK, NUMBER, as_number, keywords, names, spans
from goalgraph_shared.plans.schemas import mismatches
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.prompts import read_prompt
from goalgraph_shared.text import shorten
from goalgraph_workers.agent.looking import find_excerpts
from goalgraph_workers.calls import Caller
from goalgraph_workers.draft import Draft, describe_steps

_SHORT_CHARS = 200
_NOTE_CHARS = 300
_NUMBER_CONTEXT_CHARS = 500
_ASKS_WHETHER = re.compile(r"(^|[,.] )(is|are|was|were|do|does|did|has|have|had|can|will)\b", re.IGNORECASE)


def is_extraction(task: str, schema: JsonSchema | None) -> bool:
    """Whether the task wants one number, one of some choices, or a few words."""
    schema = schema or {"type": "string"}
    if schema.get("type") == "string" and "enum" not in schema:
        return task.rstrip().endswith("?") or schema.get("maxLength", _SHORT_CHARS + 1) <= _SHORT_CHARS
    return "enum" in schema or schema.get("type") in ("number", "integer", "boolean")


async def extract(caller: Caller, question: str) -> Draft:
    assignment = caller.attempt.assignment
    schema = assignment.spec.output_schema or {}
    excerpts = await find_excerpts(caller, question)
    if schema.get("type") in ("number", "integer"):
        excerpts = _around_blank(excerpts, question) or trimmed(excerpts, question, _NUMBER_CONTEXT_CHARS)
    missing = unknown_names(question, excerpts)
    # An answer that a check has turned down is not offered again.
    failed = {line.removeprefix("gave ") for note in assignment.feedback for line in note.splitlines()}
    choices = [each for each in _candidates(excerpts, question, schema) if as_text(each) not in failed]
    fitting = _filling_blank(excerpts, question)
    choices = [each for each in choices if each in fitting] or choices
    if not excerpts or not choices or (missing and missing == names(question)):
        message = f"the files say nothing about {' or '.join(missing)}" if missing else "the files hold no answer"
        raise TaskFailed("blocked", f"{message}: {question}", tried=describe_steps(caller.steps))
    is_settled = len(choices) == 1 and (BLANK in question or "const" in schema)
    answer = choices[0] if is_settled else await _pick(caller, excerpts, question, choices)
    caveats = [f"The passages found do not mention {name}." for name in missing]
    return Draft(answer, sources=_sources(excerpts, question, answer), caveats=caveats)


async def _pick(caller: Caller, excerpts: list[Excerpt], question: str, choices: list[Any]) -> Any:
    notes = [f"Note: {shorten(each, _NOTE_CHARS)}" for each in caller.attempt.assignment.feedback]
    asked = "\n".join([*notes, with_question(excerpts, question)])
    try:
        filled = await fill(
            caller.attempt, read_prompt("goalgraph_workers", "extract"), asked, record(answer={"enum": choices})
        )
    except InvalidInput:
        raise TaskFailed("invalid_output", "the model's answer is not among those offered", "execution") from None
    return filled["answer"]


def _around_blank(excerpts: list[Excerpt], question: str) -> list[Excerpt]:
    """For a sentence with a blank to fill, the sentences that are most like it."""
    wanted = keywords(question.partition('"')[2]) if BLANK in question else set()
    likeness = {
        text: len(wanted & keywords(text)) for each in excerpts for text in each.sentences if NUMBER.search(text)
    }
    if not (best := max(likeness.values(), default=0)):
        return []
    found = [Excerpt(each.path, [text for text in each.sentences if likeness.get(text) == best]) for each in excerpts]
    return [each for each in found if each.sentences]


def _filling_blank(excerpts: list[Excerpt], question: str) -> list[int | float]:
    """The numbers that stand between the very words that the blank does. Among others, a small model misses them."""
    before, blank, after = question.partition('"')[2].rpartition('"')[0].partition(BLANK)
    return [
        as_number(number[0])
        for each in excerpts
        for text in each.sentences
        for number in NUMBER.finditer(text)
        if blank and text.endswith(before, 0, number.start()) and text.startswith(after, number.end())
    ]


def _candidates(excerpts: list[Excerpt], question: str, schema: JsonSchema) -> list[Any]:
    texts = [sentence for each in excerpts for sentence in each.sentences]
    found: list[Any]
    if "enum" in schema:
        return list(schema["enum"])
    if schema.get("type") == "boolean":
        return [True, False]
    if schema.get("type") in ("number", "integer"):
        found = [as_number(number) for text in texts for number in NUMBER.findall(text)]
    else:
        asked = set() if " or " in question else keywords(question)
        # A phrase that only repeats the question answers nothing.
        found = [span for text in texts for span in spans(text) if keywords(span) - asked]
        found += ["yes", "no"] if _ASKS_WHETHER.search(question) else []
        found += texts if re.match(r"why|how (do|does|did|is|are|can)\b", question, re.IGNORECASE) else []
    limits = set(schema) - {"type", "description", "maxLength"}
    short = [each for each in dict.fromkeys(found) if len(as_text(each)) <= schema.get("maxLength", 10**6)]
    return [each for each in short if not mismatches(each, schema)] if limits else short


def _sources(excerpts: list[Excerpt], question: str, answer: Any) -> list[Source]:
    """The sentence that holds the answer. For a verdict, each file's sentence that is nearest to the question."""

    def holds_answer(text: str) -> bool:
        if isinstance(answer, str):
            return answer not in ("yes", "no") and answer in text
        return not isinstance(answer, bool) and answer in map(as_number, NUMBER.findall(text))

    def nearness(source: Source) -> int:
        return len(keywords(question) & keywords(source.quote))

    by_file = [[Source(source=each.path, quote=text[:1_000]) for text in each.sentences] for each in excerpts]
    if holding := [source for sources in by_file for source in sources if holds_answer(source.quote)]:
        return [max(holding, key=nearness)]
    return [max(sources, key=nearness) for sources in by_file]
