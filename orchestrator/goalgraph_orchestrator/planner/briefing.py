"""What the planner is told: the roles, the survey, the goal and, for a replan, what has happened."""

import json
from typing import Any

from goalgraph_shared.contracts.plan import PLANNER
from goalgraph_shared.contracts.roles import Catalogue, ToolInfo
from goalgraph_shared.contracts.work import Planning, Progress
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.plans.references import ABSENT, resolve
from goalgraph_shared.prompts import as_data, read_prompt
from goalgraph_shared.runtime.attempt import Attempt
from goalgraph_shared.text import shorten

PACKAGE = "goalgraph_orchestrator.planner"
_MAX_OUTPUT_CHARS = 1_500
_MAX_INPUT_CHARS = 14_000
_MAX_PLAN_CHARS = 40_000


def system_prompt(planning: Planning) -> str:
    parts = [read_prompt(PACKAGE, "plan"), _roles(planning.catalogue)]
    return "\n\n".join([*parts, read_prompt(PACKAGE, "replan")] if planning.plan else parts)


async def opening(attempt: Attempt, planning: Planning, values: dict[str, Any]) -> str:
    assignment = attempt.assignment
    sections = []
    for name, each in assignment.inputs.items():
        content = each.absent if values[name] is ABSENT else shorten(as_text(values[name]), _MAX_INPUT_CHARS)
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
    if assignment.feedback:
        sections.append("Notes on earlier tries, and answers:\n" + "\n".join(map(as_data, assignment.feedback)))
    if planning.output_schema is not None:
        sections.append(f"The result must fit this schema: {json.dumps(planning.output_schema)}")
    if planning.goal_checks:
        sections.append(f"The outcome must pass: {'; '.join(planning.goal_checks)}")
    if planning.nested and assignment.goal:
        sections.append(f"You plan one part of this overall goal: {assignment.goal}")
    return "\n\n".join([*sections, f"The goal: {as_text(resolve(assignment.spec.objective, values))}"])


async def _progress(attempt: Attempt, task: Progress) -> str:
    facts: dict[str, Any] = {"state": task.state}
    if task.output is not None:
        facts["output"] = shorten(as_text(await attempt.load(task.output)), _MAX_OUTPUT_CHARS)
    if task.failure is not None:
        facts["failure"] = task.failure.model_dump(exclude_defaults=True)
    if task.finding is not None:
        facts["found"] = task.finding
    return as_data(facts, task=task.id)


def _roles(catalogue: Catalogue) -> str:
    lines = ["Roles:"]
    tools: dict[str, ToolInfo] = {}
    for name, role in catalogue.roles.items():
        known = {each: info for each in role.tools if (info := catalogue.tool(name, each))}
        tools |= known
        listed = "" if name == PLANNER else f" Tools: {', '.join(known) or 'none'}."
        lines.append(f"- {name}: {role.description}.{listed}")
    return "\n".join([*lines, "", "Tools:", *map(_tool, tools.values())])


def _tool(info: ToolInfo) -> str:
    arguments = json.dumps(info.parameters.get("properties", {}))
    returns = f" Returns {json.dumps(info.returns)}." if info.returns else ""
    warning = " It cannot be undone." if info.effect == "irreversible" else ""
    return f"- {info.name} {arguments}: {info.description}{returns}{warning}"
