"""A plan while it is being put together."""

import re
from dataclasses import dataclass, field
from typing import Any

from goalgraph_orchestrator.planner.briefing import PACKAGE
from goalgraph_shared.contracts.plan import PLANNER, JsonSchema
from goalgraph_shared.contracts.work import Planning
from goalgraph_shared.excerpts import Excerpt
from goalgraph_shared.models.forms import fill, write
from goalgraph_shared.plans.references import escape
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.prompts import read_prompt
from goalgraph_shared.runtime.attempt import Attempt

_MAX_ID_WORDS = 4
_MAX_TEXT_TOKENS = 300


@dataclass
class Sketch:
    attempt: Attempt
    planning: Planning
    goal: str
    inputs: list[str]
    files: list[str]
    excerpts: list[Excerpt]
    """What the survey found, best first."""
    tasks: dict[str, dict[str, Any]] = field(default_factory=dict)

    async def ask(self, form: str, question: str, schema: JsonSchema) -> dict[str, Any]:
        return await fill(self.attempt, read_prompt(PACKAGE, form), question, schema)

    async def write(self, form: str, question: str) -> str:
        return await write(self.attempt, read_prompt(PACKAGE, form), question, max_tokens=_MAX_TEXT_TOKENS)

    def holders(self, tool: str) -> list[str]:
        catalogue = self.planning.catalogue
        return [name for name, role in catalogue.roles.items() if tool in role.tools and catalogue.tool(name, tool)]

    def role_with(self, tool: str) -> str:
        if not (roles := self.holders(tool)):
            raise InvalidInput(f"no role has the tool {tool}")
        return roles[0]

    def role_for_words(self) -> str:
        roles = [name for name in self.planning.catalogue.roles if name != PLANNER]
        if not roles:
            raise InvalidInput("there is no role to give a task to")
        return "writer" if "writer" in roles else roles[0]

    def objective(self, text: str) -> str:
        """A task that does the whole goal, or a step of it, also gets the plan's inputs."""
        return "\n".join([escape(text), *(f"{name}: ${{inputs.{name}}}" for name in self.inputs)])

    def add(self, name: str, **fields: Any) -> str:
        """Add a task under an id made from `name`, unless the same task is there. Returns a reference to it."""
        for known, task in self.tasks.items():
            if task == fields:
                return f"${{{known}}}"
        stem = "_".join(list(dict.fromkeys(re.findall(r"[^\W\d_]\w*", name.lower())))[:_MAX_ID_WORDS])[:60] or "task"
        ids = (stem if number == 1 else f"{stem}_{number}" for number in range(1, len(self.tasks) + 3))
        task_id = next(each for each in ids if each not in (*self.tasks, "inputs", "item", "output"))
        self.tasks[task_id] = fields
        return f"${{{task_id}}}"
