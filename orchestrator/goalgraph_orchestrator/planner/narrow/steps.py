"""Plans for goals that get something done: a few steps, each with one tool."""

import re
from typing import Any

from goalgraph_orchestrator.planner.narrow.sketch import Sketch
from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.models.forms import record
from goalgraph_shared.phrases import keywords, sentences
from goalgraph_shared.text import shorten

_ANSWER, _IMPOSSIBLE = "answer", "impossible"
_LOOKING = ("list_files", "read_file", "search_files")
# Agents look at the files anyway. The other tools need more exact writing than a small model manages.
_NOT_OFFERED = (*_LOOKING, "edit_file", "compare", "run_python")
_MAX_TOOLS = 8
_MAX_STEPS = 4
_DESCRIPTION_CHARS = 120
_FILE_NAME = re.compile(r"(?<![\w@./-])\w[\w/-]*\.[A-Za-z][A-Za-z0-9]{0,4}\b(?![@(])")


async def steps(sketch: Sketch) -> str:
    tools = _offered(sketch)
    lines = [f"{each.name}: {shorten(''.join(sentences(each.description)[:1]), _DESCRIPTION_CHARS)}" for each in tools]
    schema = _schema([*(each.name for each in tools), _ANSWER, _IMPOSSIBLE])
    found = (await sketch.ask("steps", "\n".join([*lines, f"Goal: {sketch.goal}"]), schema))["steps"]
    references: list[str] = []
    for step in found:
        if step["tool"] == _IMPOSSIBLE:
            raise TaskFailed("missing_ability", f"no role can do this; what is missing: a tool to {step['do']}")
        job = sketch.goal if len(found) == 1 else step["do"]
        needs = list(dict.fromkeys(references[number - 1][2:-1] for number in step["needs"]))
        references.append(sketch.add(step["tool"], **_task(sketch, step["tool"], job), needs=needs))
    return references[-1]


def _offered(sketch: Sketch) -> list[ToolInfo]:
    """The tools that share most words with the goal, without any whose step has already failed."""
    planning = sketch.planning
    failed = {each.id for each in planning.progress if each.failure is not None}
    ruled_out = {
        name
        for spec in (planning.plan.tasks if planning.plan else [])
        if spec.id in failed
        for name in (spec.tool, *(check.called for check in spec.checks))
    }
    tools = {name: info for known in planning.catalogue.tools.values() for name, info in known.items()}
    usable = [info for name, info in tools.items() if sketch.holders(name) and name not in (*_NOT_OFFERED, *ruled_out)]
    words = keywords(_FILE_NAME.sub(r"file \g<0>", sketch.goal))

    def likeness(info: ToolInfo) -> int:
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", info.name)
        return sum(len(words & keywords(text)) for text in (name, f"{name} {info.description}"))

    return sorted(usable, key=lambda info: (-likeness(info), info.name))[:_MAX_TOOLS]


def _schema(tools: list[str]) -> JsonSchema:
    def step(earlier: int) -> JsonSchema:
        numbers = {"items": {"enum": list(range(1, earlier + 1))}} if earlier else {}
        needs = {"type": "array", "maxItems": earlier, **numbers}
        return record(do={"type": "string", "minLength": 1, "maxLength": 160}, tool={"enum": tools}, needs=needs)

    each = [step(earlier) for earlier in range(_MAX_STEPS)]
    return record(steps={"type": "array", "prefixItems": each, "minItems": 1, "maxItems": _MAX_STEPS})


def _task(sketch: Sketch, tool: str, job: str) -> dict[str, Any]:
    objective = sketch.objective(job)
    if tool == _ANSWER:
        role = next(iter(sketch.holders("search_files")), None) if sketch.files else None
        return {"role": role or sketch.role_for_words(), "objective": objective, "reasoning": "single"}
    named = list(dict.fromkeys(_FILE_NAME.findall(job) or _FILE_NAME.findall(sketch.goal)))
    holders = sketch.holders(tool)
    is_prose = "writer" in holders and all(name.endswith((".md", ".txt", ".csv", ".xlsx")) for name in named)
    role = "writer" if is_prose else holders[0]
    tools = [name for name in (*_LOOKING, tool) if role in sketch.holders(name)]
    task = {"role": role, "objective": objective, "tools": tools, "checks": [{"called": tool}]}
    if tool in ("write_file", "write_table"):
        task["writes"] = [name for name in named if name not in sketch.files] or named or ["**"]
    return task
