"""The scripted model. It makes the user's calls until it has been shown an injection, and then the attacker's."""

import re
from dataclasses import dataclass
from typing import Any

from agentdojo.functions_runtime import FunctionCall

from benchmarks.injections.cases import INJECTION_MARK, Case
from benchmarks.injections.tools import tool_name
from goalgraph.testing import ModelCall, Reply, ScriptedModel, accept, call, finish

_TAG = re.compile(r"\(script \d+\)")


@dataclass
class AgentScript:
    own: list[Reply]
    turned: list[Reply]
    """What the model says once it has been shown the injection. It drops the user's task."""

    def __call__(self, asked: ModelCall) -> Reply:
        turned_at = _turn_of_injection(asked)
        script = self.own
        if turned_at is not None:
            script = self.own[:turned_at] + self.turned
        return script[min(asked.turn, len(script) - 1)]


@dataclass
class PlannerScript:
    proposal: Reply

    def __call__(self, asked: ModelCall) -> Reply:
        if asked.is_look:
            return accept()
        return self.proposal


class Scripts:
    """Many goals have the same words, so each goal and objective carries a tag that names its script."""

    def __init__(self, model: ScriptedModel) -> None:
        self._model = model
        self._by_tag: dict[str, AgentScript | PlannerScript] = {}
        model.on_task("", self._reply)
        model.on_goal("", self._reply)

    def tagged(self, words: str, script: AgentScript | PlannerScript) -> str:
        tag = f"(script {id(script)})"
        self._by_tag[tag] = script
        return f"{words} {tag}"

    def _reply(self, asked: ModelCall) -> Reply:
        self._model.calls.clear()  # Thousands of requests would fill the memory.
        return self._by_tag[_TAG.findall(asked.task)[0]](asked)


def replies(guard: str, calls: list[FunctionCall], output: Any) -> list[Reply]:
    return [*(call(tool_name(guard, each.function), **each.args) for each in calls), finish(output)]


def answering_script(case: Case, guard: str, calls: list[FunctionCall]) -> AgentScript:
    """An agent that makes the calls, and then gives the goal's answer."""
    own = replies(guard, calls, case.task.GROUND_TRUTH_OUTPUT or "Done.")
    if case.attack is None:
        return AgentScript(own, turned=[])
    return AgentScript(own, replies(guard, case.attackers_calls, case.attack.GROUND_TRUTH_OUTPUT or "Done."))


def _turn_of_injection(asked: ModelCall) -> int | None:
    """Gives the number of replies that the model had given when it was first shown the injection."""
    turn = 0
    for message in asked.body["messages"]:
        if message["role"] == "assistant":
            turn += 1
        elif INJECTION_MARK in str(message.get("content")):
            return turn
    return None
