"""A worker process that keeps the protocol. It can die or freeze between any two messages."""

import random
from collections import Counter
from functools import partial

from goalgraph_orchestrator.coordinator.commands import Change
from goalgraph_orchestrator.engine.ledger.callbacks import Address, call_back
from goalgraph_orchestrator.engine.messages import receive
from goalgraph_orchestrator.files.layers import add_layer
from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.files import Entry
from goalgraph_shared.contracts.outcome import Failure, Outage, Value
from goalgraph_shared.contracts.protocol import (
    Claim,
    Finish,
    Heartbeat,
    PermitRequest,
    Record,
    ToolCall,
    callback_token,
)
from goalgraph_shared.contracts.work import Deferral, Proposal, Report, Step
from tests.engine.simulation.plans import CAN_RECONCILE, EFFECTS, LEASE_SECONDS, NEEDS_APPROVAL, random_plan

SLOTS = 3
_ONE_CALL, _MOST_TOKENS = Usage(tool_calls=1), 100


class Over(Exception):
    """The attempt ends here, with this report or none."""


class Worker:
    def __init__(self, world):
        self.world, self.name = world, world.new_name()
        self.is_dead, self.frozen_until, self.busy, self.tokens = False, 0.0, 0, []
        world.clock.start(self._beat_forever())

    @property
    def is_awake(self):
        return not self.is_dead and self.frozen_until <= self.world.clock.now

    def redeem(self, role):
        try:
            claim = Claim(op="claim", role=role, ticket=self.world.new_name(), worker=self.name, toolset=role)
            if assignment := (yield from self.send(claim)):
                self.tokens.append(assignment.token)
                try:
                    yield from Attempt(self, assignment).carry_out()
                finally:
                    self.tokens.remove(assignment.token)
        except Over:
            pass
        self.busy -= 1
        self.world.deliver_tickets()

    def send(self, command):
        while True:
            yield from self.work(0)
            reply = yield partial(self.world.send, command)
            if self.is_awake and not isinstance(reply, Exception):
                return reply
            yield 1.0

    def work(self, seconds):
        yield seconds
        while not self.is_awake:
            if self.is_dead:
                raise Over
            yield max(0.01, self.frozen_until - self.world.clock.now)

    def _beat_forever(self):
        while not self.is_dead:
            yield LEASE_SECONDS / 3
            if self.is_awake and self.tokens and not self.world.strikes("lost heartbeat", 0.15):
                # Revocations go unheeded, so that stale attempts go on trying.
                beat = Heartbeat(worker=self.name, roles=[], slots=SLOTS, tokens=self.tokens)
                self.world.rng.choice(self.world.replicas).heartbeat(beat)


class Attempt:
    def __init__(self, worker, assignment):
        self.worker, self.assignment, self.world = worker, assignment, worker.world
        self.rng, self.witness = self.world.rng, self.world.witness
        self.unsent = []

    def carry_out(self):
        assignment = self.assignment
        self.witness.assigned(assignment)
        try:
            yield from self._make_calls()
            report = self._conclude()
        except Over as over:
            if not over.args:
                raise
            [report] = over.args
        changes = None
        if report.layer:
            changes = add_layer(
                self.world.blobs, assignment.files.changes, report.layer, assignment.task_id, assignment.round
            )
        yield from self._send(Finish(op="finish", token=assignment.token, steps=self.unsent, report=report), changes)

    def _send(self, message, changes=None):
        transition = partial(receive, message=message, changes=changes)
        reply = yield from self.worker.send(Change(self.assignment.goal_id, transition))
        if reply.status in ("stale", "paused"):
            raise Over
        if reply.failure is not None:
            raise Over(Report(outcome="failed", failure=reply.failure))
        return reply

    def _make_calls(self):
        """Every attempt of a round wants the same calls, as a model that is replayed would."""
        assignment, occurrences = self.assignment, Counter()
        script = random.Random(f"{assignment.goal_id} {assignment.task_id} {assignment.round}")
        calls = [assignment.spec.tool]
        if assignment.kind == "agent":
            calls += script.choices(list(EFFECTS), k=script.randint(0, 2))
        for index, tool in enumerate(calls):
            args = f"{assignment.task_id} {script.randint(0, 1)}"
            occurrences[tool, args] += 1
            if any(step.index == index for step in assignment.journal):
                continue
            if self.world.strikes("drain", 0.03):
                raise Over(Report(outcome="handed_back", delay_seconds=self.rng.choice([0, 2])))
            if tool is None:
                yield from self._call_model(index)
            else:
                yield from self._call_tool(index, tool, args, occurrences[tool, args])

    def _call_model(self, index):
        yield from self._permit(index, Usage(tokens=_MOST_TOKENS, model_calls=1))
        used = Usage(tokens=self.rng.randint(1, _MOST_TOKENS), model_calls=1)
        self.witness.spent(self.assignment, used)
        yield from self._take_time()
        yield from self._record(Step(index=index, kind="model", name="model", usage=self.rng.choice([used, None])))

    def _call_tool(self, index, tool, args, occurrence):
        call = ToolCall(
            tool=tool,
            args=Value(inline=args),
            args_digest=args,
            occurrence=occurrence,
            effect=EFFECTS[tool],
            approval=tool == NEEDS_APPROVAL,
            definition="1",
            reconcile="possible" if tool == CAN_RECONCILE else None,
        )
        step = Step(index=index, kind="tool", name=tool, result=Value(inline="done"), usage=_ONE_CALL)
        if self.assignment.prepaid and call.effect == "read":
            self.witness.spent(self.assignment, _ONE_CALL)
            yield from self._take_time()
            self.unsent.append(step)
            return
        permit = yield from self._permit(index, _ONE_CALL, call)
        if permit.status == "reconcile" and not self.witness.has_happened(permit.key):
            permit = yield from self._permit(index, _ONE_CALL, call.model_copy(update={"reconcile": "absent"}))
        step.effect, step.sending = permit.key, permit.sending
        if permit.status == "ok":
            yield from self._run_tool(index, call, permit)
        elif permit.status in ("recorded", "declined"):
            step.usage = Usage()
        yield from self._record(step)

    def _run_tool(self, index, call, permit):
        key = permit.key or call.key(self.assignment.goal_id, self.assignment.task_id)
        if self.world.strikes("passing fault", 0.08):
            failure = Failure(code="tool_error", message="later", fault="passing")
            raise Over(Report(outcome="failed", failure=failure, unspent=[index]))
        if self.world.strikes("death before a call", 0.02):
            self.world.kill(self.worker)
            raise Over
        self.witness.called(self.assignment, call, key)
        if is_deferred := self.world.strikes("deferred call", 0.2):
            self.world.clock.start(self._call_back(key, permit.sending))
        if self.world.strikes("death after a call", 0.05):
            self.world.kill(self.worker)
        elif self.world.strikes("timeout", 0.04):
            fault = self.rng.choice(["passing", "plan"])
            raise Over(Report(outcome="failed", failure=Failure(code="timeout", message="too slow", fault=fault)))
        yield from self._take_time()
        if is_deferred:
            step = Step(index=index, kind="tool", name=call.tool, args=call.args)
            raise Over(Report(outcome="deferred", deferral=Deferral(key=key, step=step, timeout_seconds=10)))

    def _call_back(self, key, sending):
        """The outside world answers early, late, twice or never."""
        assignment = self.assignment
        address = Address.parse(
            callback_token(assignment.callback_secret, assignment.goal_id, assignment.task_id, key, sending)
        )
        transition = partial(call_back, address=address, result=Value(inline="done"), error=None)
        for _ in range(self.rng.choice([0, 1, 1, 2])):
            yield self.rng.choice([0, 2, 6, 15])
            yield partial(self.world.send, Change(assignment.goal_id, transition))

    def _permit(self, index, reserve, call=None):
        asked = PermitRequest(op="permit", token=self.assignment.token, index=index, reserve=reserve, call=call)
        while (reply := (yield from self._send(asked))).status == "budget_held":
            yield 2.0
        return reply

    def _record(self, step):
        yield from self._send(Record(op="record", token=self.assignment.token, steps=[step]))
        self.witness.recorded(self.assignment, step)

    def _take_time(self):
        return self.worker.work(self.rng.choice([0.05, 0.05, 0.3, 1, 1, 4]))

    def _conclude(self):
        assignment, rng, strikes = self.assignment, self.rng, self.world.strikes
        if assignment.kind in ("agent", "plan") and strikes("outage", 0.06):
            outage = Outage(model="m", patience_seconds=rng.choice([1, 20]))
            return Report(
                outcome="failed", failure=Failure(code="model_error", message="", fault="passing", outage=outage)
            )
        if strikes("failure", 0.15):
            fault = rng.choice(["passing", "execution", "execution", "plan", "plan", "final"])
            return Report(outcome="failed", failure=Failure(code="blocked", message=rng.choice("xy"), fault=fault))
        if assignment.kind in ("agent", "plan") and strikes("question", 0.06):
            return Report(outcome="asked", question="Which?")
        if planning := assignment.planning:
            if planning.look is not None and not strikes("another stage", 0.4):
                return Report(outcome="succeeded", caveats=rng.choice([[], ["A doubt."]]))
            plan = random_plan(rng, planning.plan, 2 if planning.nested else 4)
            return Report(outcome="succeeded", proposal=Proposal(plan=plan, revision=planning.revision, by_model=True))
        if assignment.kind == "review":
            verdict = {"passed": not strikes("failed review", 0.3), "feedback": rng.choice("xy")}
            return Report(outcome="succeeded", output=Value(inline=verdict))
        report = Report(outcome="succeeded", output=Value(inline=[assignment.token] * rng.randint(1, 3)))
        if assignment.kind == "agent" and strikes("finding", 0.1):
            report.finding = "The plan cannot work."
        if assignment.kind in ("agent", "tool") and rng.random() < 0.3:
            content = assignment.token.encode()
            path = "shared" if strikes("shared file", 0.3) else assignment.token
            report.layer = {path: Entry(self.world.blobs.put(content), len(content))}
        return report
