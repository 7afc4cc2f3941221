"""The calls by which the planner answers. Their schemas teach the plan format, and only the fields on offer."""

from collections.abc import Collection

from goalgraph_shared.contracts.plan import PLANNER, JsonSchema, Plan
from goalgraph_shared.contracts.roles import COMMAND_TOOLS, Catalogue
from goalgraph_shared.contracts.work import Planning
from goalgraph_shared.text import shorten
from goalgraph_workers.models.conversation import Choice
from goalgraph_workers.models.schemas import record
from goalgraph_workers.planner.recipes import USE_RECIPE

_MAX_RECIPE_CHARS = 1_000
_MAX_BRIEF_TASKS = 5
_SIDE_TOOLS = ("list_files", "read_file", "compare")
_TEXT: JsonSchema = {"type": "string"}
_LINE: JsonSchema = {"type": "string", "maxLength": 300}
_ID: JsonSchema = {"type": "string", "pattern": "^[a-z][a-z0-9_]{0,20}$"}
MAIN_TOOL = "main_tool"
# A small model uses whatever its task is allowed, so it is asked what the goal calls for. The names are the questions.
SAVES, ACTS = "goal_says_to_save_a_file", "goal_says_to_take_an_action"
_DRAFT = "draft"
_ANSWERING = (_DRAFT, "calculate", "query_tables")
"""Their result is a reply. A small model that may write saves it instead, and reports only that."""
_BRIEF_FORM = (
    f'(tasks: [{{"{MAIN_TOOL}": the tool that gives the result, or "{_DRAFT}" for a text when the goal names no file, '
    '"role": name}]), or rarely, to split the goal, (tasks: [(id, role, objective, needs, writes?)], result: "${id}")'
)

REFUSE = Choice(
    "refuse", "Only if no role has a tool for an action that the goal needs.", record(missing_ability=_LINE)
)
ASK = Choice("ask", "Ask the person, only if the goal is unclear and no file can settle it.", record(question=_LINE))


def _field(kind: str, description: str) -> JsonSchema:
    return {"type": kind, "description": description, **({"items": _TEXT} if kind == "array" else {})}


_TASK_FIELDS: dict[str, JsonSchema] = {
    "id": _field("string", "Letters, digits and _. An id with a hyphen cannot stand in CEL"),
    "role": _TEXT,
    "objective": _field("string", "What an agent is to find or make. ${id} or ${id.field} is another task's output"),
    "tool": _field("string", "Instead of an objective, where no judgement is needed, as in all arithmetic"),
    "args": _field("object", "For `tool`. May hold references. Give run_python data as `data`, never within `code`"),
    "wait": _field(
        "object",
        "Alone, with no role: {seconds}, {until: ISO time} or {signal, timeout_seconds?} -> {received, payload}",
    ),
    "needs": _field("array", "Tasks whose outputs it sees. Tasks with no need or reference between them run at once"),
    "writes": _field("array", "Globs of the files that it may write. Default: none"),
    "output_schema": _field("object", "JSON Schema. Default: text"),
    "checks": {
        "type": "array",
        "items": {"type": "object"},
        "description": "Each one of {expr: CEL over `output`}, {file: path}, {command: shell}, {called: tool}, "
        "{quotes: true}, {review: rubric}",
    },
    "when": _field("string", "CEL over outputs by id; false skips it"),
    "for_each": _field("string", "Reference to a list; runs once for each ${item}"),
    "on_failure": {"enum": ["fail", "continue"]},
    "approval": _field("boolean", "Ask a person first"),
    "reasoning": {"enum": ["single", "loop", "critique"], "description": "single: one reply, no tools"},
}


def propose_choice(planning: Planning, idle_tools: set[str]) -> Choice:
    task = {"type": "object", "properties": _TASK_FIELDS, "required": ["id"]}
    fields = {"tasks": {"type": "array", "items": task}, "result": {"description": "${id}, or an object of them"}}
    changes = {"reason": _LINE, "drop": {"type": "array", "items": _ID}} if planning.plan else {}
    whole = {"type": "object", "properties": changes | fields, "required": ["tasks"]}
    return Choice("propose", "Propose the plan.", whole, _brief_proposal(planning, changes, idle_tools), _BRIEF_FORM)


def recipe_choice(recipes: dict[str, Plan]) -> Choice:
    lines = [shorten(_recipe_line(name, plan), _MAX_RECIPE_CHARS) for name, plan in recipes.items()]
    description = "Run a ready-made plan, only if it does all that the goal asks. It has no other roles' tools."
    parameters = record(recipe={"enum": list(recipes)}, inputs={"type": "object"})
    return Choice(USE_RECIPE, "\n".join([description, *lines]), parameters)


def _recipe_line(name: str, plan: Plan) -> str:
    inputs = {each: schema.get("type", "any") for each, schema in plan.inputs.items()}
    shown = ", ".join(f"{each}{'?' * ('default' in plan.inputs[each])}: {kind}" for each, kind in inputs.items())
    roles = ", ".join(dict.fromkeys(spec.role for spec in plan.tasks))
    limit = "" if any(spec.writes for spec in plan.tasks) else " It cannot write files."
    return f"- {name}({shown}): {plan.description} Roles: {roles}.{limit}"


def main_tools(catalogue: Catalogue, idle: Collection[str] = ()) -> dict[str, list[str]]:
    """By role: those of its tools that tell it apart. Searching, which many can do, speaks for the first."""
    found: dict[str, list[str]] = {}
    for name, role in catalogue.roles.items():
        if name != PLANNER:
            tools = [each for each in role.tools if catalogue.tool(name, each) and each not in _SIDE_TOOLS]
            own = [each for each in tools if each not in idle and (each != "search_files" or not found)]
            is_writer = "write_file" in tools and set(tools).isdisjoint(COMMAND_TOOLS)
            found[name] = [_DRAFT, *own] if is_writer else own or ["none"]
    return found


def _brief_proposal(planning: Planning, changes: JsonSchema, idle_tools: set[str]) -> JsonSchema:
    """The whole goal as one task, or a few tasks with an objective each."""
    role = {"enum": [name for name in planning.catalogue.roles if name != PLANNER]}
    part = record(
        id=_ID, role=role, objective=_LINE, needs={"type": "array", "items": _ID, "maxItems": _MAX_BRIEF_TASKS}
    )
    part["properties"]["writes"] = {"type": "array", "items": _LINE, "maxItems": _MAX_BRIEF_TASKS}
    # A small model names the right tool far more often than the right role, so the tool narrows the role.
    lone = [
        record(**{MAIN_TOOL: {"const": tool}}, role={"const": name}, **_questions(planning.catalogue, name, tool))
        for name, tools in main_tools(planning.catalogue, idle_tools).items()
        for tool in tools
    ]
    one = {"type": "array", "items": {"anyOf": lone}, "minItems": 1, "maxItems": 1}
    several = {"type": "array", "items": part, "minItems": 2, "maxItems": _MAX_BRIEF_TASKS}
    result = {"type": "string", "pattern": r"^\$\{[a-z][a-z0-9_]{0,20}\}$"}
    return {"anyOf": [record(**changes, tasks=one), record(**changes, tasks=several, result=result)]}


def _questions(catalogue: Catalogue, role: str, main_tool: str) -> dict[str, JsonSchema]:
    """What the main tool leaves open about a lone task."""
    lasting = catalogue.irreversible(role)
    is_open = {SAVES: main_tool in _ANSWERING, ACTS: bool(lasting) and main_tool not in lasting}
    return {name: {"type": "boolean"} for name in is_open if is_open[name]}
