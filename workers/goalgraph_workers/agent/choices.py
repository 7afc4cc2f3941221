"""What an agent may call: its tools, and the two calls by which it ends its task."""

import json
from typing import Any

from pydantic import Field

from goalgraph_shared.contracts.base import Written
from goalgraph_shared.contracts.outcome import Source, TaskFailed
from goalgraph_shared.contracts.plan import JsonSchema, TaskSpec
from goalgraph_shared.contracts.roles import GENERAL_TOOLS, ToolInfo
from goalgraph_shared.jsondata import require_json
from goalgraph_shared.plans.schemas import mismatches
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import shorten
from goalgraph_workers.checks.draft import Draft
from goalgraph_workers.models.conversation import Choice
from goalgraph_workers.models.replies import unfenced
from goalgraph_workers.models.schemas import nestable, portable, record
from goalgraph_workers.prompts import with_cautions

_MAX_NOTES = 20
_MAX_NOTE_CHARS = 1_000
_MAX_BRIEF_SOURCES = 4
# Unless it has to say how often each amount counts, it multiplies a one-time fee like a monthly one.
_AMOUNT = record(amount={"type": "string", "pattern": '^[^ "]{1,15} [^"]{2,45}$'}, times={"type": "number"})
_FORMULA = record(
    name={"type": "string", "maxLength": 40},
    all_amounts={"type": "array", "items": _AMOUNT, "minItems": 1, "maxItems": 8},
    formula={"type": "string", "pattern": r"^[0-9(][0-9 .+*/()-]{0,150}$"},
)
_FINISH = "End the task with its output."
# A small model answers in sentences, whatever it is told, unless the field's own name asks for less.
TEXT_FIELDS = ("short_answer", "full_text")
_NOT_FOUND = "not_found"
_TEXT_FORM = (
    f' For a question, (short_answer), as "Oslo", "1952", "yes", "no" or "{_NOT_FOUND}". '
    "For anything to be written or explained, (full_text)"
)
_LANGUAGES = (
    "Arabic Chinese Czech Danish Dutch English Finnish French German Greek Hebrew Hindi Italian Japanese Korean "
    "Norwegian Polish Portuguese Russian Spanish Swedish Turkish Ukrainian another"
)
# It would answer in English unless it has named the language. Left free to name one, it starts on its answer instead.
_LANGUAGE: dict[str, JsonSchema] = {"language_of_task": {"enum": _LANGUAGES.split()}}
# Just before the answer it quotes the facts, where a thought before the call only restates the task.
_REASON = _LANGUAGE | {"because": {"type": "string", "maxLength": 400}}
# Of several figures, a reason would name one, and so would the answer.
_PROMISE = _LANGUAGE | {"states_every_figure": {"const": True}}
_BRIEF_TOOLS: dict[str, tuple[JsonSchema, str]] = {
    # Asked for a formula alone, it leaves amounts out; and left free, a formula gets units and words.
    "calculate": (
        record(expression={"type": "array", "items": _FORMULA, "minItems": 1, "maxItems": 8}),
        '(expression: [{"name": "Oak chairs", "all_amounts": [{"amount": "$40 a chair", "times": 3}, '
        '{"amount": "$15 delivery", "times": 1}], "formula": "40 * 3 + 15"}, ...])',
    ),
    "read_file": (
        {**record(path={"type": "string"}, start_line={"type": "integer"}), "required": ["path"]},
        "(path, start_line?)",
    ),
    "run_python": (record(code={"type": "string"}), "(code)"),
}
_TEXTS: JsonSchema = {"type": "array", "items": {"type": "string"}}


class _Finish(Written):
    output: Any
    sources: list[Source] = Field(default_factory=list)
    caveats: list[str] = Field(default_factory=list)
    undoes_plan: str | None = None
    files_written: list[str] = Field(default_factory=list)
    commands_run: list[str] = Field(default_factory=list)


class _GiveUp(Written):
    missing: str
    false_assumption: str | None = None
    not_in_sources: bool = False
    question: str | None = None


def tool_choice(tool: ToolInfo) -> Choice:
    brief, form = _BRIEF_TOOLS.get(tool.name, (None, None))
    may_not_fit = tool.name not in GENERAL_TOOLS
    return Choice(tool.name, with_cautions(tool), portable(tool.parameters), brief, form, may_not_fit)


def finish_choice(spec: TaskSpec, *, with_figures: bool, with_reason: bool) -> Choice:
    output_schema = spec.output_schema
    named: JsonSchema = {}
    output = nestable(output_schema or {"type": "string"}, named)
    definitions = {"$defs": named} if named else {}
    source = record(source={"type": "string"}, quote={"type": "string"})
    properties = {
        "output": output,
        "sources": {"type": "array", "items": source, "description": "Paths or addresses, with exact quotes"},
        "caveats": {**_TEXTS, "description": "Doubts, and disagreements between sources"},
        "files_written": _TEXTS,
        "commands_run": _TEXTS,
        "undoes_plan": {"type": "string", "description": "Only if you found that the rest of the plan cannot work"},
    }
    schema = {"type": "object", "properties": properties, "required": ["output"], **definitions}
    cited = {"sources": {"type": "array", "items": source, "maxItems": _MAX_BRIEF_SOURCES}}
    fields = cited if any(check.quotes for check in spec.checks) else {}
    if output_schema is not None:
        return Choice("finish", _FINISH, schema, record(output=output, **fields) | definitions)
    names, lead = (TEXT_FIELDS[1:], _PROMISE) if with_figures else (TEXT_FIELDS, _REASON if with_reason else {})
    forms = [record(**lead, **{name: {"type": "string"}}, **fields) for name in names]
    return Choice("finish", _FINISH, schema, {"anyOf": forms}, _TEXT_FORM + (" with sources" if fields else ""))


GIVE_UP = Choice(
    "give_up",
    "End the task if what it needs is missing, as when the sources do not hold the answer.",
    {
        "type": "object",
        "properties": {
            "missing": {"type": "string", "description": "What is missing or in the way"},
            "not_in_sources": {"type": "boolean", "description": "True if the sources do not hold what is asked"},
            "false_assumption": {"type": "string", "description": "What the task took for granted, wrongly"},
            "question": {"type": "string", "description": "Only if no one but the person who asked can know"},
        },
        "required": ["missing"],
    },
    record(missing={"type": "string", "maxLength": 200}, not_in_sources={"type": "boolean"}),
    "(missing, not_in_sources: true if the sources do not say it)",
)


def as_give_up(args: dict[str, Any]) -> dict[str, Any] | None:
    """The arguments of `give_up` that a constrained model's `finish` stands for, if it does."""
    if any(str(args.get(name)).lower().replace(" ", "_") == _NOT_FOUND for name in TEXT_FIELDS):
        return {"missing": args.get("because") or "what the task asks for", "not_in_sources": True}
    return None


def read_finish(args: dict[str, Any], output_schema: JsonSchema | None) -> Draft:
    """Raises `InvalidInput`, for the model to mend."""
    lead = _REASON | _PROMISE
    args = {"output" if name in TEXT_FIELDS else name: value for name, value in args.items() if name not in lead}
    finish = _Finish.parse({name: value for name, value in args.items() if value is not None or name == "output"})
    if output_schema is not None and (problems := mismatches(finish.output, output_schema, ("output",))):
        raise InvalidInput(problems)
    return Draft(
        finish.output,
        sources=[
            Source(source=each.source[:_MAX_NOTE_CHARS], quote=each.quote[:_MAX_NOTE_CHARS])
            for each in finish.sources[:_MAX_NOTES]
        ],
        caveats=[shorten(each, _MAX_NOTE_CHARS) for each in finish.caveats[:_MAX_NOTES]],
        finding=shorten(finish.undoes_plan, _MAX_NOTE_CHARS) if finish.undoes_plan else None,
        claimed_files=finish.files_written,
        claimed_commands=finish.commands_run,
    )


def read_text(text: str, output_schema: JsonSchema | None) -> Draft | None:
    """An answer that came without a call, if it will do."""
    if output_schema is None or output_schema == {"type": "string"}:
        return Draft(text.strip()) if text.strip() else None
    try:
        require_json(output := json.loads(unfenced(text)))
    except (ValueError, RecursionError, InvalidInput):
        return None
    return None if mismatches(output, output_schema) else Draft(output)


def read_give_up(args: dict[str, Any], tried: list[str], *, may_say_so: bool) -> Draft:
    """A draft that asks a person or, if the task `may_say_so`, says that the sources are silent. Else it fails."""
    given = _GiveUp.parse(args)
    if given.question:
        return Draft(question=shorten(given.question, _MAX_NOTE_CHARS))
    if given.not_in_sources and may_say_so:
        return Draft(f"Not found in the sources: {shorten(given.missing, _MAX_NOTE_CHARS)}", is_not_found=True)
    raise TaskFailed("blocked", shorten(given.missing, _MAX_NOTE_CHARS), tried=tried, assumption=given.false_assumption)
