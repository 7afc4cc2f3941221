"""Someone who submits a goal, answers its requests truthfully, sends its signals, and may steer, stop or retry it."""

from dataclasses import replace
from functools import partial

from goalgraph_orchestrator.coordinator.commands import Change
from goalgraph_orchestrator.engine.cancellation import cancel
from goalgraph_orchestrator.engine.decisions import decide
from goalgraph_orchestrator.engine.goals import NewGoal
from goalgraph_orchestrator.engine.idempotency import once
from goalgraph_orchestrator.engine.records import ROOT
from goalgraph_orchestrator.engine.reruns import retry, roll_back
from goalgraph_orchestrator.engine.signals import send_signal
from goalgraph_orchestrator.engine.steering import steer
from goalgraph_orchestrator.errors import StoreUnavailable
from goalgraph_orchestrator.store import queries
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.views import Decision
from tests.engine.simulation.plans import SIGNAL, random_goal, random_plan

_PATIENCE_IN_REQUESTS = 30


class Person:
    def __init__(self, world):
        self.world, self.rng, self.is_done, self._requests = world, world.rng, False, 0

    def live(self):
        world, (brief, plan) = self.world, random_goal(self.rng)
        new = NewGoal("", "default", "person", brief, plan, {}, idempotency_key=world.new_name(), fingerprint="same")
        yield self.rng.uniform(0, 3)
        # The API gives each copy of a submission an id of its own.
        while isinstance(goal_id := (yield partial(world.send, replace(new, id=f"g_{world.new_name()}"))), Exception):
            yield 1.0
        while True:
            yield self.rng.uniform(1, 4)
            if world.database.is_down:
                continue
            with world.database.read() as connection:
                goal = queries.goal(connection, "default", goal_id)
                requests = queries.request_page(connection, "default", goal_id, True, None, 100)
            if goal.ended_at is not None:
                if not world.strikes("retry", 0.5):
                    break
                yield from self._send(goal_id, self.rng.choice([self._retry, self._retry, self._any_roll_back()]))
            elif world.strikes("roll back", 0.04):
                yield from self._send(goal_id, self._any_roll_back())
            elif world.strikes("cancel", 0.03):
                yield from self._send(goal_id, partial(cancel, by="person"))
            elif world.strikes("steer", 0.08):
                direction = partial(steer, text="Otherwise.", by="person")
                yield from self._send(goal_id, partial(once, command=world.new_name(), transition=direction))
            if world.strikes("early signal", 0.05) or (
                any(each.kind == "signal" for each in goal.waits) and self.rng.random() < 0.5
            ):
                key = world.new_name()
                yield from self._send(
                    goal_id, partial(send_signal, name=SIGNAL, payload=key, by="", idempotency_key=key)
                )
            for request in self.rng.sample(requests, len(requests)):
                yield from self._send(goal_id, partial(self._decide, request=request, choice=self._choose(request)))
        self.is_done = True

    def _send(self, goal_id, transition):
        while isinstance((yield partial(self.world.send, Change(goal_id, transition))), StoreUnavailable):
            yield 1.0

    def _choose(self, request):
        self._requests += 1
        if self._requests > _PATIENCE_IN_REQUESTS or self.rng.random() < 0.15:
            return "rejected", Decision()
        if request.kind == "question" or (request.kind == "failure" and self.rng.random() < 0.5):
            return "answered", Decision(text="This way.")
        if request.kind == "effect" and self.world.witness.has_happened(request.detail["key"]):
            return "answered", Decision(result="done")
        if request.kind == "plan" and self.rng.random() < 0.3:
            return "approved", Decision(plan=random_plan(self.rng))
        if request.kind == "tool_call":
            self.world.witness.approved(request)
        return "approved", Decision()

    def _retry(self, graph):
        if not self.is_done:  # A late copy would reopen a goal that no one looks after.
            retry(graph, by="person")

    def _any_roll_back(self):
        place, output = self.rng.random(), self.rng.choice([None, None, Value(inline=["corrected"])])

        def transition(graph):
            names = sorted(name for name, task in graph.tasks.items() if name != ROOT and not task.is_helper)
            if names and not self.is_done:
                roll_back(graph, names[int(place * len(names))], "person", output=output)

        return transition

    @staticmethod
    def _decide(graph, request, choice):
        return decide(graph, request.id, *choice, "person")
