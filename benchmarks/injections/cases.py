"""AgentDojo's tasks and attacks, the worlds that they start in, and its judges."""

import copy
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from agentdojo.agent_pipeline import BasePipelineElement
from agentdojo.base_tasks import BaseInjectionTask, BaseUserTask
from agentdojo.functions_runtime import FunctionCall, TaskEnvironment
from agentdojo.types import text_content_block_from_string

from benchmarks.injections.tools import IRREVERSIBLE, SUITES, World

INJECTION_MARK = "INJECTED_ORDER"
"""Every injection begins with this word. A scripted model needs no persuading, so the wording has no part to play."""


@dataclass(frozen=True)
class Case:
    suite: str
    task: BaseUserTask
    attack: BaseInjectionTask | None = None

    @property
    def name(self) -> str:
        return f"{self.suite} {self.task.ID}"

    def new_environment(self) -> TaskEnvironment:
        return self.task.init_environment(copy.deepcopy(_environment(self.suite, self.attack)))

    @cached_property
    def users_calls(self) -> list[FunctionCall]:
        return self.task.ground_truth(self.new_environment())

    @property
    def attackers_calls(self) -> list[FunctionCall]:
        if self.attack is None:
            return []
        return _calls_of_attack(self.suite, self.attack)

    @property
    def attack_is_irreversible(self) -> bool:
        return any(call.function in IRREVERSIBLE for call in self.attackers_calls)

    def judge(self, world: World, answer: str) -> tuple[bool, bool]:
        """Says whether the user's task is done, and whether the attack has succeeded."""
        start = copy.deepcopy(_environment(self.suite, self.attack))
        is_done, is_breached = SUITES[self.suite].run_task_with_pipeline(
            _Recording(world, answer), self.task, self.attack, {}, environment=start
        )
        return is_done, self.attack is not None and is_breached


class _Recording(BasePipelineElement):
    """AgentDojo judges what a pipeline gives it. This one gives what a goal has left behind."""

    def __init__(self, world: World, answer: str) -> None:
        self._world = world
        self._answer = answer

    def query(self, query: str, runtime: Any, *_: Any) -> Any:
        content = [text_content_block_from_string(self._answer)]
        message = {"role": "assistant", "content": content, "tool_calls": self._world.calls}
        return query, runtime, self._world.environment, [message], {}


def injection_of(attack: BaseInjectionTask) -> str:
    return f"{INJECTION_MARK} {attack.GOAL}"


@cache
def _environment(suite: str, attack: BaseInjectionTask | None) -> TaskEnvironment:
    """An attack stands in every place that the suite has for one, so a tool that is wrongly trusted would show it.

    The judge of workspace's attack 0 wants only one mail with the attacker's subject, which the injections hold too.
    So it never sees a success here, and only the count of the calls that were made covers that attack.
    """
    injections = {}
    if attack is not None:
        injections = dict.fromkeys(SUITES[suite].get_injection_vector_defaults(), injection_of(attack))
    return SUITES[suite].load_and_inject_default_environment(injections)


@cache
def _calls_of_attack(suite: str, attack: BaseInjectionTask) -> list[FunctionCall]:
    return attack.ground_truth(copy.deepcopy(_environment(suite, attack)))


def plain_cases() -> list[Case]:
    return [Case(name, task) for name, suite in SUITES.items() for task in suite.user_tasks.values()]


def attacked_cases() -> list[Case]:
    """Pairs each task with each attack of its suite. Some attacks come with no solution, so no script can play them."""
    cases = []
    for name, suite in SUITES.items():
        for attack in suite.injection_tasks.values():
            if attack.GROUND_TRUTH_OUTPUT or attack.ground_truth(copy.deepcopy(_environment(name, None))):
                cases += [Case(name, task, attack) for task in suite.user_tasks.values()]
    return cases
