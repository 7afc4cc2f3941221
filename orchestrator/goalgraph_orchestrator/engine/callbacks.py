"""Calls that finish later. The outcome goes into the ledger, where the task's next attempt finds it.

Work that cannot call back is polled: its task wakes now and then, and a worker looks for the result.
"""

import base64
import hmac
from typing import NamedTuple

from goalgraph_orchestrator.engine.effects import record_outcome
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.records import EffectRecord, TaskRecord, Wait
from goalgraph_orchestrator.engine.waits import resume, suspend
from goalgraph_orchestrator.errors import NotFound
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.protocol import callback_token
from goalgraph_shared.contracts.work import Deferral, Step

_POLL_SECONDS, _MAX_POLL_SECONDS = 1.0, 300.0


class Address(NamedTuple):
    """What a callback's token claims to name."""

    token: str
    goal_id: str
    task_id: str
    key: str

    @classmethod
    def parse(cls, token: str) -> "Address":
        try:
            goal_id, task, key, _ = token.encode("ascii").decode().split(".")
            return cls(token, goal_id, base64.urlsafe_b64decode(f"{task}==").decode(), key)
        except ValueError:
            raise NotFound("callback", token) from None

    def require_signed_by(self, task: TaskRecord) -> None:
        signed = callback_token(task.callback_secret, self.goal_id, task.id, self.key)
        if not (task.callback_secret and hmac.compare_digest(signed, self.token)):
            raise NotFound("callback", self.token)


def defer(graph: Graph, task: TaskRecord, deferral: Deferral) -> None:
    """The attempt has ended. The callback may have overtaken it."""
    effect, step = _entry(graph, task, deferral.key), deferral.step
    effect.tool, effect.args, effect.index = step.name, step.args or Value(), step.index
    effect.callback_round = task.round
    if effect.outcome is None:
        effect.state = "open"
        suspend(graph, task, _wait_for(graph, effect, deferral.timeout_seconds))
    else:
        effect.state = "done" if effect.outcome.error is None else "failed"
        graph.move(task, "ready")
    graph.save(effect)


def _wait_for(graph: Graph, effect: EffectRecord, timeout_seconds: float) -> Wait:
    if effect.polled_since is None:
        return Wait("callback", effect.task, effect.tool, graph.now + timeout_seconds, effect.key)
    age = graph.now - effect.polled_since
    # A result is found a quarter late at most, and a day's work takes a few hundred attempts.
    pause = min(max(_POLL_SECONDS, age / 4), _MAX_POLL_SECONDS, timeout_seconds - age)
    if pause <= 0:
        effect.polled_since = None
    return Wait("result", effect.task, effect.tool, graph.now + max(0.0, pause), effect.key)


def call_back(graph: Graph, address: Address, result: Value | None, error: str | None) -> None:
    """Only the first counts. It is kept whatever has become of the task, because the work did happen."""
    task = graph.tasks[address.task_id]
    effect = _entry(graph, task, address.key)
    if effect.outcome is not None:
        return
    effect.callback_round = effect.callback_round or task.round
    step = Step(index=effect.index, kind="tool", name=effect.tool, result=result, error=error)
    if not effect.tool:
        effect.outcome = step
        graph.save(effect)
        return
    record_outcome(graph, effect, step)


def time_out(graph: Graph, task: TaskRecord) -> None:
    """An irreversible call then goes the way of any unknown effect. Any other has failed, or is polled."""
    assert task.wait is not None
    effect = graph.effects[str(task.wait.key)]
    effect.state = "unknown"
    if not effect.is_irreversible and effect.polled_since is None:
        error = f"it did not {'finish' if task.wait.kind == 'result' else 'call back'} before its timeout"
        effect.outcome = Step(index=effect.index, kind="tool", name=effect.tool, error=error)
    graph.save(effect)
    resume(graph, task)


def _entry(graph: Graph, task: TaskRecord, key: str) -> EffectRecord:
    """A call that changes nothing has recorded no intent, so its entry is blank until it is deferred."""
    blank = EffectRecord(key, task.id, "", Value(), False, "absent", "", 0, graph.goal.revision, graph.now)
    return graph.effects.get(key, blank)
