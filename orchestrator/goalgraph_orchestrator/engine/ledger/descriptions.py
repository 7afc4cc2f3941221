"""Effects in words, for models and for the people who decide about them."""

from typing import Any

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.permissions import tool_facts
from goalgraph_orchestrator.engine.records import EffectRecord, TaskRecord
from goalgraph_shared.contracts.work import describe_call
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.text import shorten

_MAX_RESULT_CHARS = 300
_MAX_FOR_AGENT = 50
_MAX_FOR_PLANNER = 200


def about_call(graph: Graph, role: str, tool: str) -> dict[str, Any]:
    """Gives what a request says of a call beside its arguments, such as their defaults."""
    return {"tool": tool, **tool_facts(graph.world.catalogue, role, tool)}


def describe_result(effect: EffectRecord) -> str:
    outcome = effect.outcome
    if outcome is None:
        return "no known outcome"
    if outcome.result is None or outcome.result.blob is not None:
        return outcome.error or "a result that is too large to show here"
    return shorten(as_text(outcome.result.inline), _MAX_RESULT_CHARS)


def describe_effect(effect: EffectRecord) -> str:
    return f"{effect.task}: {describe_call(effect.tool, effect.args.inline)}: {effect.state}"


def effects_for_planner(graph: Graph) -> list[str]:
    effects = [effect for effect in graph.effects.values() if effect.state != "absent"]
    lines = []
    for effect in effects[-_MAX_FOR_PLANNER:]:
        line = describe_effect(effect)
        if _would_be_undone(graph, effect):
            line += "; it is undone at the end, unless a task of the plan has made or makes this very call"
        lines.append(line)
    return lines


def effects_for_agent(graph: Graph, task: TaskRecord, tools: list[str]) -> list[str]:
    """Lists the calls of the task's earlier rounds, and those of abandoned work that it could make again."""
    own = [effect for effect in graph.ledger.of_task(task.id) if effect.is_of_earlier_round or effect.is_abandoned]
    others = [effect for tool in tools for effect in graph.ledger.abandoned(tool) if effect.task != task.id]
    lines = []
    for effect in [*others, *own]:
        if not effect.may_stand or not (effect.is_irreversible or effect.has_undo or effect.task == task.id):
            continue
        line = f"{describe_call(effect.tool, effect.args.inline)} gave {describe_result(effect)}"
        if effect.is_abandoned and _would_be_undone(graph, effect):
            line += ". It will be undone. To keep it, make this very call again, which only gives you that result"
        lines.append(line)
    return lines[-_MAX_FOR_AGENT:]


def _would_be_undone(graph: Graph, effect: EffectRecord) -> bool:
    return effect.has_undo and effect.may_stand and graph.brief.undo
