"""What the planner is told. The part that all goals share comes first, so that a server can cache it."""

import json
from collections.abc import Iterator
from typing import Any

from goalgraph_shared.contracts.plan import PLANNER
from goalgraph_shared.contracts.roles import GENERAL_TOOLS, Catalogue, ToolInfo
from goalgraph_shared.contracts.work import SURVEY, Planning, Progress
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.plans.references import ABSENT
from goalgraph_shared.prompts import as_data
from goalgraph_shared.text import shorten
from goalgraph_workers.models.schemas import signature
from goalgraph_workers.planner.choices import main_tools
from goalgraph_workers.prompts import objective, read_prompt, today, with_cautions
from goalgraph_workers.runtime.attempt import Attempt

_SELF_EVIDENT_TOOLS = GENERAL_TOOLS - {"http_get", "web_search"}
_MAX_OUTPUT_CHARS = 1_500
_MAX_INPUT_CHARS = 14_000
_MAX_PLAN_CHARS = 40_000


def system_prompt(planning: Planning, *, has_tool_tasks: bool) -> str:
    """Only a plan with tool tasks needs to know the tools' arguments."""
    parts = [read_prompt("plan"), "\n".join(_roles(planning.catalogue, has_tool_tasks))]
    return "\n\n".join([*parts, read_prompt("replan")] if planning.plan else parts)


async def opening(attempt: Attempt, planning: Planning, values: dict[str, Any], context_tokens: int) -> str:
    assignment, room_chars = attempt.assignment, min(_MAX_INPUT_CHARS, context_tokens // 6)
    left = ", ".join(f"{amount:,.10g} {name}" for name, amount in planning.budget_left.items())
    sections = [f"{today()} Budget left: {left}."]
    for name, each in assignment.inputs.items():
        if name == SURVEY and not each.absent:
            sections.append(as_data(shorten(_survey(values[name]), min(room_chars, context_tokens // 12)), name=name))
        else:
            content = each.absent if values[name] is ABSENT else shorten(as_text(values[name]), room_chars)
            sections.append(as_data(content, name=name, purpose=each.purpose))
    if values["inputs"]:
        shown = {name: shorten(as_text(value), _MAX_OUTPUT_CHARS) for name, value in values["inputs"].items()}
        sections.append("Tasks can refer to these as ${inputs.NAME}:\n" + as_data(shown))
    if planning.plan is not None:
        sections.append("The current plan:\n" + as_data(shorten(as_text(planning.plan.to_data()), _MAX_PLAN_CHARS)))
        sections.append(
            "Where it stands:\n" + "\n".join([await _progress(attempt, each) for each in planning.progress])
        )
    if planning.effects:
        sections.append("Effects so far, which cannot be taken back:\n" + as_data("\n".join(planning.effects)))
    sections += assignment.feedback
    if planning.output_schema is not None:
        sections.append(f"The result must fit this schema: {json.dumps(planning.output_schema)}")
    if planning.goal_checks:
        sections.append(f"The outcome must pass: {'; '.join(planning.goal_checks)}")
    if planning.nested and assignment.goal:
        sections.append(f"You plan one part of this overall goal: {assignment.goal}")
    return "\n\n".join([*sections, f"The goal: {objective(assignment, values)}"])


def _survey(found: dict[str, Any]) -> str:
    """The most telling part first, since a small context keeps only the start."""
    unnamed = found["file_count"] - len(found["files"])
    names = f"Files: {', '.join(found['files'])}" + (f" and {unnamed:,} more" if unnamed else "")
    passages = (f"{each['path']}: {each['text']}" for each in found["passages"])
    return "\n".join(filter(None, [names, found.get("tables"), *passages]))


async def _progress(attempt: Attempt, task: Progress) -> str:
    facts: dict[str, Any] = {"state": task.state}
    if task.output is not None:
        facts["output"] = shorten(as_text(await attempt.load(task.output)), _MAX_OUTPUT_CHARS)
    if task.failure is not None:
        facts["failure"] = task.failure.model_dump(exclude_defaults=True)
    if task.finding is not None:
        facts["found"] = task.finding
    return as_data(facts, task=task.id)


def _roles(catalogue: Catalogue, has_tool_tasks: bool) -> Iterator[str]:
    yield "Roles:"
    tools: dict[str, ToolInfo] = {}
    telling = main_tools(catalogue)
    for name, role in catalogue.roles.items():
        known = {each: info for each in role.tools if (info := catalogue.tool(name, each))}
        tools |= known
        named = list(known) if has_tool_tasks else telling.get(name, [])
        if name != PLANNER or has_tool_tasks:
            yield f"- {name}: {role.description}." + (f" Tools: {', '.join(named)}." if named else "")
    if has_tool_tasks:
        yield "\nTools:"
    for info in tools.values():
        if has_tool_tasks:
            returns = f" -> {signature(info.returns)}" if info.returns else ""
            yield f"- {info.name}{signature(info.parameters)}{returns}: {with_cautions(info)}"
        elif info.name not in _SELF_EVIDENT_TOOLS:
            yield f"{info.name}: {with_cautions(info)}"
