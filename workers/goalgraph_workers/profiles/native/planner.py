"""What a capable planner is offered: every role and tool, and the plan format. The schemas teach that format."""

from typing import Any

from goalgraph_shared.contracts.base import Written
from goalgraph_shared.contracts.plan import JsonSchema, Names
from goalgraph_shared.contracts.roles import Catalogue, ToolInfo
from goalgraph_workers.models.schemas import TEXT, TEXTS, shape, signature
from goalgraph_workers.models.turns import Choice, Menu
from goalgraph_workers.profiles.guides import ACCEPT, PROPOSE, PlannerState
from goalgraph_workers.prompts import read_prompt, with_cautions


def _field(kind: str, description: str) -> JsonSchema:
    return {"type": kind, "description": description}


def _list(description: str) -> JsonSchema:
    return {**TEXTS, "description": description}


_TASK_FIELDS: JsonSchema = {
    "id": _field("string", "Letters, digits and _. An id with a hyphen cannot stand in CEL"),
    "role": TEXT,
    "objective": _field("string", "What an agent is to find or make. ${id} or ${id.field} is another task's output"),
    "tool": _field("string", "Instead of an objective: one call of a tool of the role, with no model"),
    "args": _field("object", "For `tool`. May hold references. Give run_python data as `data`, never within `code`"),
    "wait": _field(
        "object",
        "Alone, with no role: {seconds}, {until: ISO time} or {signal, timeout_seconds?} -> {received, payload}",
    ),
    "needs": _list("Tasks whose outputs and files it gets. Tasks with no need or reference between them run at once"),
    "reads": _list("Globs of the files that it sees, with no references. Default: all"),
    "writes": _list("Paths or globs of the files that it may write. A plain path is a promise. Default: none"),
    "tools": _list("Those of the role's tools that it may use. Default: all"),
    "output_schema": _field("object", "JSON Schema. Default: text"),
    "checks": {
        "type": "array",
        "items": {"type": "object"},
        "description": "Each one of {expr: CEL over `output`}, {file: path}, {command: shell, if the task has "
        "run_command}, {called: tool}, {quotes: true}, {review: rubric}",
    },
    "when": _field("string", "CEL over outputs by id; false skips it"),
    "for_each": _field("string", "Reference to a list. It runs once for each ${item}, and gives the list of outputs"),
    "repeat": _field(
        "object",
        "{max, until?: CEL over `output`, start?}. It runs again until that holds, and fails after max turns. "
        "${previous} is start, then the last output",
    ),
    "plan": _field(
        "object",
        "With no role: {tasks, result}, several steps as one task, for for_each or repeat. "
        "Its tasks see only each other, and this task's `args` as ${inputs.NAME}",
    ),
    "recipe": _field("string", "With no role: a recipe on offer as one task, with `args` as its inputs"),
    "on_failure": {"enum": ["fail", "continue"], "description": "continue: later tasks get null for its output"},
    "max_failures": _field("integer", "With for_each and on_failure continue: how many items may fail"),
    "retries": _field("integer", "More tries after a passing fault, as of an unreliable tool"),
    "timeout_seconds": _field("number", "For one try. Default: the role's, usually 900"),
    "approval": _field("boolean", "Ask a person first"),
    "reasoning": {
        "enum": ["single", "loop", "critique"],
        "description": "single: one reply, no tools. loop: the default. critique: it goes over its own draft once",
    },
}
_PLAN: JsonSchema = {
    "tasks": {"type": "array", "items": {"type": "object", "properties": _TASK_FIELDS, "required": ["id"]}},
    "result": {"description": "What the person gets: ${id}, or an object of such references. Give it in a first plan"},
}
_CHANGES: JsonSchema = {
    "reason": _field("string", "What was wrong or is still to do, and what this changes"),
    "drop": _list("The ids of tasks to remove, with their files and all that needs them"),
}
_ACCEPT = Choice(
    ACCEPT,
    "Let the plan stand as it is.",
    {"type": "object", "properties": {"caveats": _list("What the person should know, if the tasks have not said it")}},
)


class _Acceptance(Written):
    caveats: Names | None = None


class NativePlanner:
    offers_shipped_recipes = True
    can_plan_blind = True

    def instructions(self, state: PlannerState) -> str:
        """The part that is the same for all goals comes first, so that a provider can cache it."""
        planning = state.planning
        parts = [read_prompt("native/plan"), _describe_roles(planning.catalogue)]
        if any(tool.asks_when_exposed for tool in planning.catalogue.all_tools()):
            parts.append(read_prompt("native/actions"))
        if planning.look is not None:
            parts += [read_prompt("native/look"), read_prompt("native/revise")]
        elif planning.plan is not None:
            parts += [read_prompt("native/replan"), read_prompt("native/revise")]
        return "\n\n".join(parts)

    def opening(self, state: PlannerState, sections: dict[str, str]) -> list[str]:
        return list(sections.values())

    def menu(self, state: PlannerState, others: list[Choice]) -> Menu:
        fields = _PLAN
        if state.planning.plan is not None:
            fields = _CHANGES | _PLAN
        choices = [
            Choice(PROPOSE, "Propose the plan.", {"type": "object", "properties": fields, "required": ["tasks"]})
        ]
        if state.planning.look is not None:
            choices.append(_ACCEPT)
        return Menu([*choices, *others])

    def proposal(self, state: PlannerState, args: dict[str, Any]) -> dict[str, Any]:
        return args

    def caveats(self, state: PlannerState, args: dict[str, Any]) -> list[str]:
        return _Acceptance.parse(args).caveats or []


def _describe_roles(catalogue: Catalogue) -> str:
    lines = ["Roles:"]
    all_tools: dict[str, ToolInfo] = {}
    for name, role in catalogue.roles.items():
        tools = {each.name: each for each in catalogue.tools_of(name)}
        all_tools |= tools
        line = f"- {name}: {role.description}."
        if tools:
            line += f" Tools: {', '.join(tools)}."
        lines.append(line)
    return "\n".join([*lines, "", "Tools:", *map(_describe_tool, all_tools.values())])


def _describe_tool(tool: ToolInfo) -> str:
    call = tool.name + signature(tool.parameters)
    if tool.returns:
        call += f" -> {shape(tool.returns)}"
    line = f"- {call}: {with_cautions(tool)}"
    if tool.trusted:
        line += " Trusted."
    if tool.asks_when_exposed and tool.content:
        line += f" Outside text may fill: {', '.join(tool.content)}."
    if tool.effect == "irreversible" and not tool.guarded and not tool.approval:
        line += " Outside text does not make it wait for a person."
    return line
