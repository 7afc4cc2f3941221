"""The prompts, each in a file of its own, and the words that the planner and the agents are both told."""

from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import Any

from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.contracts.roles import AGENT, ToolInfo
from goalgraph_shared.contracts.work import Assignment
from goalgraph_shared.jsondata import as_text, digest
from goalgraph_shared.plans.references import Reference, fill
from goalgraph_shared.prompts import as_inline_data
from goalgraph_shared.settings import Settings

_MAX_INLINE_CHARS = 2_000


@cache
def read_prompt(name: str) -> str:
    return files(__name__).joinpath(f"{name}.md").read_text(encoding="utf-8").strip()


def describe_agent(settings: Settings, prompts: list[str], *code: str) -> ToolInfo:
    """A worker describes its model and prompts as it describes a tool, so that a refresh sees them change."""
    definition = digest([list(map(read_prompt, prompts)), code])
    return ToolInfo(name=AGENT, description=settings.model or "", parameters={}, effect="pure", definition=definition)


def today() -> str:
    """Told that "today is" a date, a small model filters every table by it."""
    return f"This message was sent on {datetime.now(UTC):%A, %Y-%m-%d} (UTC)."


def with_cautions(tool: ToolInfo) -> str:
    undoable = " It cannot be undone." if tool.effect == "irreversible" else ""
    return tool.description + undoable + (" A person must approve each call." if tool.approval else "")


def objective(assignment: Assignment, values: dict[str, Any]) -> str:
    """With its references filled in. What no person wrote is marked as data, and a long output stays an input."""

    def show(reference: Reference, value: Any) -> str:
        text = as_text(value)
        if reference.name in assignment.inputs and len(text) > _MAX_INLINE_CHARS:
            return f"[the input {str(reference)[2:-1]}]"
        named = reference.path[:1] or assignment.variables
        is_a_persons = reference.name == "inputs" and not any(name in assignment.data_variables for name in named)
        return as_inline_data(text) if isinstance(value, str | list | dict) and not is_a_persons else text

    return fill(assignment.spec.objective or "", values, show, Limits())  # No model takes more.


def is_whole_goal(assignment: Assignment, task: str) -> bool:
    return task.strip() == (assignment.goal or "").strip()
