"""What the planner is told, in named sections. Its profile picks among them, and the goal always comes last."""

import json
import mimetypes
from collections import Counter
from dataclasses import dataclass
from typing import Any

from goalgraph_shared.contracts.work import SURVEY, Planning
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.plans.references import ABSENT
from goalgraph_shared.prompts import as_data
from goalgraph_shared.text import shorten
from goalgraph_workers.files.readers.document import suffix_of
from goalgraph_workers.models.context import CHARS_A_TOKEN
from goalgraph_workers.planner.outcome import Outcome
from goalgraph_workers.profiles.guides import PlannerGuide, PlannerState
from goalgraph_workers.prompts import MAX_MATERIAL_CHARS, today
from goalgraph_workers.runtime.attempt import Attempt

_KNOWN_SUFFIXES = (".md", ".docx", ".xlsx", ".pptx", ".odt", ".ods", ".jsonl", ".parquet", ".yaml", ".toml", ".msg")
_MAX_VARIABLE_CHARS = 1_500
_MAX_INPUT_CHARS = 14_000
_MAX_PLAN_CHARS = 40_000
_MAX_OUTCOME_CHARS = 100_000


@dataclass
class Briefing:
    attempt: Attempt
    guide: PlannerGuide
    state: PlannerState
    values: dict[str, Any]
    outcome: Outcome

    async def opening(self, context_tokens: int) -> str:
        planning = self.state.planning
        sections = {
            "date": today(),
            "budget": _budget(planning),
            "size": self._size(),
            "survey": self._kinds_only() if self.state.is_blind else self.survey(context_tokens),
            "inputs": self._inputs(context_tokens),
            "plan": _current_plan(planning, context_tokens),
            **await self.outcome.sections(min(_MAX_OUTCOME_CHARS, context_tokens)),
            "feedback": "\n\n".join(self.attempt.assignment.feedback),
            "terms": self._terms(),
        }
        picked = self.guide.opening(self.state, {name: text for name, text in sections.items() if text})
        return "\n\n".join([*picked, f"The goal: {self.state.goal}"])

    @property
    def _found(self) -> dict[str, Any]:
        """What the survey found, which is nothing if there was none or it failed."""
        found = self.values.get(SURVEY)
        if isinstance(found, dict):
            return found
        return {}

    def _size(self) -> str:
        text = self._found.get("text")
        if not text or not text["files"]:
            return ""
        tokens = self._agent_context_tokens()
        return (
            f"Besides any tables there are {text['files']:,} files with about {text['chars']:,} characters of text, "
            f"{text['largest_chars']:,} in the largest. An agent is shown its files whole if they hold at most "
            f"{min(MAX_MATERIAL_CHARS, tokens):,} characters, and must otherwise read or search them. "
            f"Its whole context holds about {tokens * CHARS_A_TOKEN:,}, and it reads with care a third of that."
        )

    def _agent_context_tokens(self) -> int:
        """The planner's own context stands in for those that no setting gives."""
        settings = self.attempt.settings
        sizes = []
        for role in self.state.planning.catalogue.roles.values():
            table = settings.models.get(role.model or settings.model or "")
            if table is not None and table.context_tokens:
                sizes.append(table.context_tokens)
        return min(sizes, default=self.state.context_tokens)

    def _kinds_only(self) -> str:
        """A stranger may choose a file's suffix too, so only those that we know are named."""
        kinds = Counter(_known_kind(path) for path in self.state.files)
        counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
        return f"The goal has {len(self.state.files):,} files: {counts}. Their names and text are kept from you."

    def survey(self, context_tokens: int) -> str:
        """The most telling part comes first, since a small context keeps only the start."""
        found = self._found
        if not found:
            return ""
        room_chars = min(_MAX_INPUT_CHARS, context_tokens // 6)
        names = shorten(", ".join(found["files"]), room_chars // 3)
        lines = [f"{found['file_count']:,} files: {names}"]
        if found["file_count"] > len(found["files"]):
            lines.append("By kind: " + ", ".join(f"{count:,} {kind}" for kind, count in found.get("kinds", {}).items()))
        if "tables" in found:
            lines.append(found["tables"])
        lines += [f"{each['path']}: {each['text']}" for each in found["passages"]]
        return as_data(shorten("\n".join(lines), room_chars), name=SURVEY)

    def _inputs(self, context_tokens: int) -> str:
        room_chars = min(_MAX_INPUT_CHARS, context_tokens // 6)
        blocks = []
        for name, given in self.attempt.assignment.inputs.items():
            if name == SURVEY and self.state.is_blind:
                continue
            if self.values[name] is ABSENT:
                blocks.append(as_data(given.absent, name=name, purpose=given.purpose))
            elif name != SURVEY:
                blocks.append(
                    as_data(shorten(as_text(self.values[name]), room_chars), name=name, purpose=given.purpose)
                )
        variables = {name: shorten(as_text(each), _MAX_VARIABLE_CHARS) for name, each in self.values["inputs"].items()}
        if variables:
            blocks.append("Tasks can refer to these as ${inputs.NAME}:\n" + as_data(variables))
        return "\n\n".join(blocks)

    def _terms(self) -> str:
        planning = self.state.planning
        terms = []
        if planning.output_schema is not None:
            terms.append(f"The result must fit this schema: {json.dumps(planning.output_schema)}")
        if planning.goal_checks:
            terms.append(f"The outcome must pass: {'; '.join(planning.goal_checks)}")
        if planning.nested and self.attempt.assignment.goal:
            terms.append(f"You plan one part of this overall goal: {self.attempt.assignment.goal}")
        return "\n\n".join(terms)


def _known_kind(path: str) -> str:
    suffix = suffix_of(path)
    if suffix in _KNOWN_SUFFIXES or suffix in mimetypes.types_map:
        return suffix
    return "other"


def _budget(planning: Planning) -> str:
    amounts = [f"{amount:,.10g} {name}" for name, amount in planning.budget_left.items() if name != "stages"]
    budget = f"Budget left: {', '.join(amounts)}."
    if planning.stages_left:
        return f"{budget} Stages left: {planning.stages_left}."
    if planning.look is not None:
        return f"{budget} No stage is left, so a proposal will not run: it only tells the person what is not done."
    return f"{budget} No stage is left, so the plan must reach the goal without stopping short."


def _current_plan(planning: Planning, context_tokens: int) -> str:
    if planning.plan is None:
        return ""
    room_chars = min(_MAX_PLAN_CHARS, context_tokens // 2)
    return "The current plan:\n" + as_data(shorten(as_text(planning.plan.to_data()), room_chars))
