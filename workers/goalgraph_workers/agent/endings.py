"""The ways in which an agent ends its task: `finish`, plain text, and `give_up`."""

import json
from typing import Any

from pydantic import Field

from goalgraph_shared.contracts.base import Written
from goalgraph_shared.contracts.outcome import Source, TaskFailed
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.jsondata import require_json
from goalgraph_shared.plans.schemas import mismatches
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import shorten
from goalgraph_workers.agent.duties import calls_due, can_act, files_due
from goalgraph_workers.checks.draft import Draft, describe_steps
from goalgraph_workers.models.replies import unfenced
from goalgraph_workers.prompts import coverage_caveat, is_whole_goal, name_some
from goalgraph_workers.tools.calls import Caller

_MAX_NOTES = 20
_MAX_NOTE_CHARS = 1_000


class _Finish(Written):
    output: Any
    sources: list[Source] = Field(default_factory=list)
    caveats: list[str] = Field(default_factory=list)
    undoes_plan: str | None = None
    files_written: list[str] = Field(default_factory=list)
    commands_run: list[str] = Field(default_factory=list)


class GiveUp(Written):
    missing: str
    not_in_sources: bool = False
    is_question: bool | None = None
    false_assumption: str | None = None
    question: str | None = None


def read_finish(args: dict[str, Any], output_schema: JsonSchema | None) -> Draft:
    """Raises `InvalidInput`, for the model to mend."""
    finish = _Finish.parse({name: value for name, value in args.items() if value is not None or name == "output"})
    if output_schema is not None:
        problems = mismatches(finish.output, output_schema, ("output",))
        if problems:
            raise InvalidInput(problems)
    return Draft(
        finish.output,
        sources=[
            Source(source=each.source[:_MAX_NOTE_CHARS], quote=each.quote[:_MAX_NOTE_CHARS])
            for each in finish.sources[:_MAX_NOTES]
        ],
        caveats=[shorten(each, _MAX_NOTE_CHARS) for each in finish.caveats[:_MAX_NOTES]],
        finding=shorten(finish.undoes_plan or "", _MAX_NOTE_CHARS) or None,
        claimed_files=finish.files_written,
        claimed_commands=finish.commands_run,
    )


def read_text(text: str, output_schema: JsonSchema | None) -> Draft | None:
    """Take an answer that came without a call, if it will do."""
    if not text.strip():
        return None
    if output_schema is None or output_schema == {"type": "string"}:
        return Draft(text.strip())
    try:
        output = json.loads(unfenced(text))
        require_json(output)
    except (ValueError, RecursionError, InvalidInput):
        return None
    if mismatches(output, output_schema):
        return None
    return Draft(output)


def outcome_of_giving_up(given: GiveUp, caller: Caller, task: str, unread: list[str]) -> Draft:
    """Return a draft that asks a person, or that says that the sources are silent. Otherwise the task fails."""
    if given.question:
        return Draft(question=shorten(given.question, _MAX_NOTE_CHARS))
    assignment = caller.attempt.assignment
    missing = shorten(given.missing, _MAX_NOTE_CHARS)
    if given.not_in_sources and _is_question(given, caller) and _had_sources(caller):
        gives_the_answer = is_whole_goal(assignment, task)
        # Other tasks must not take "not found" for the fact, unless they expect findings with their sources.
        reports_findings = any(each.quotes for each in assignment.spec.checks)
        if not unread and (gives_the_answer or reports_findings):
            return Draft(f"Not found in the sources: {missing}", is_not_found=True)
        if reports_findings and assignment.uses:
            output = f"Not found in the part of the sources that was read: {missing}"
            return Draft(output, caveats=[coverage_caveat(unread)], is_not_found=True)
    if given.not_in_sources and unread:
        missing += f" (the task did not read all of {name_some(unread)})"
    raise TaskFailed("blocked", missing, tried=describe_steps(caller.steps), assumption=given.false_assumption)


def _is_question(given: GiveUp, caller: Caller) -> bool:
    """A task that promises something is no question. Of any other, the model's word counts, or else its means."""
    if caller.attempt.assignment.spec.output_schema is not None or calls_due(caller) or files_due(caller):
        return False
    if given.is_question is None:
        return not can_act(caller)
    return given.is_question


def _had_sources(caller: Caller) -> bool:
    has_result = any(step.error is None for step in caller.steps)
    return has_result or bool(caller.workspace.shown or caller.attempt.assignment.inputs)
