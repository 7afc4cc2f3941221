"""The two calls by which a model ends its task."""

from typing import Any

from pydantic import Field

from goalgraph_shared.contracts.base import Written
from goalgraph_shared.contracts.outcome import Source, TaskFailed
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.models.conversation import Choice
from goalgraph_shared.plans.schemas import mismatches
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import shorten
from goalgraph_workers.draft import Draft

_MAX_NOTES = 20
_MAX_NOTE_CHARS = 1_000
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
    question: str | None = None


def finish_choice(output_schema: JsonSchema | None) -> Choice:
    output = dict(output_schema or {"type": "string"})
    definitions = {"$defs": output.pop("$defs")} if "$defs" in output else {}
    source = {
        "type": "object",
        "properties": {"source": {"type": "string"}, "quote": {"type": "string"}},
        "required": ["source", "quote"],
    }
    properties = {
        "output": output,
        "sources": {"type": "array", "items": source, "description": "Paths or addresses, with exact quotes"},
        "caveats": _TEXTS,
        "files_written": _TEXTS,
        "commands_run": _TEXTS,
        "undoes_plan": {"type": "string", "description": "Only if you found that the rest of the plan cannot work"},
    }
    schema = {"type": "object", "properties": properties, "required": ["output"], **definitions}
    return Choice("finish", "End the task with its output.", schema)


GIVE_UP = Choice(
    "give_up",
    "End the task without an output.",
    {
        "type": "object",
        "properties": {
            "missing": {"type": "string", "description": "What is missing or in the way"},
            "false_assumption": {"type": "string", "description": "What the task took for granted, wrongly"},
            "question": {"type": "string", "description": "Only if no one but the person who asked can know"},
        },
        "required": ["missing"],
    },
)


def read_finish(args: dict[str, Any], output_schema: JsonSchema | None) -> Draft:
    """Raises `InvalidInput`, for the model to mend."""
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


def read_give_up(args: dict[str, Any], tried: list[str]) -> Draft:
    """A draft that asks a person. Without a question, the task fails."""
    given = _GiveUp.parse(args)
    if given.question:
        return Draft(question=shorten(given.question, _MAX_NOTE_CHARS))
    raise TaskFailed("blocked", shorten(given.missing, _MAX_NOTE_CHARS), tried=tried, assumption=given.false_assumption)
