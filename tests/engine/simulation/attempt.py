"""The messages of one attempt, as `runtime/attempt.py` sends them."""

from functools import partial

from goalgraph_orchestrator.coordinator.commands import Change
from goalgraph_orchestrator.engine.messages import receive
from goalgraph_shared.contracts.outcome import Failure
from goalgraph_shared.contracts.protocol import PermitRequest, Record
from goalgraph_shared.contracts.work import Report
from tests.engine.simulation.plans import LEASE_SECONDS


class Over(Exception):
    """The attempt ends here, with this report or none."""

    def __init__(self, report=None):
        self.report = report


def failing(code, message, fault="plan", **report):
    return Over(Report(outcome="failed", failure=Failure(code=code, message=message, fault=fault), **report))


class Attempt:
    def __init__(self, worker, assignment):
        self.worker = worker
        self.assignment = assignment
        self.world = worker.world
        self.unsent = []
        self.is_revoked = False
        self.permitted_at = 0.0
        """When the latest permit was asked for."""
        self.awaited = None
        """The order for which the attempt is waiting right now."""
        self.deferred = None

    def tell(self, message, changes=None):
        transition = partial(receive, message=message, changes=changes)
        return self.worker.send(Change(self.assignment.goal_id, transition))

    def permit(self, index, reserve, call=None):
        asked = PermitRequest(op="permit", token=self.assignment.token, index=index, reserve=reserve, call=call)
        while True:
            self.permitted_at = self.world.clock.now
            reply = yield from self._ask(asked)
            may_have_lost_lease = self.world.clock.now - self.permitted_at >= LEASE_SECONDS * 2 / 3
            if reply.status == "budget_held":
                yield 2.0
            elif reply.key is None or not may_have_lost_lease:
                return reply

    def record(self, step):
        yield from self._ask(Record(op="record", token=self.assignment.token, steps=[step]))
        self.world.witness.recorded(self.assignment, step)

    def take_time(self):
        return self.worker.work(self.world.rng.choice([0.05, 0.05, 0.3, 1, 1, 4]))

    def _ask(self, message):
        reply = yield from self.tell(message)
        if reply.status in ("stale", "paused"):
            raise Over
        if reply.failure is not None:
            raise Over(Report(outcome="failed", failure=reply.failure))
        return reply
