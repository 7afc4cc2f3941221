"""A worker process that keeps the protocol. It can die or freeze between any two messages."""

from functools import partial

from goalgraph_shared.contracts.protocol import Claim, Heartbeat
from tests.engine.simulation.attempt import Attempt, Over
from tests.engine.simulation.handler import carry_out
from tests.engine.simulation.plans import LEASE_SECONDS

SLOTS = 3


class Worker:
    def __init__(self, world):
        self.world = world
        self.name = world.new_name()
        self.is_dead = False
        self.frozen_until = 0.0
        self.busy = 0
        self._attempts = []
        world.clock.start(self._beat_forever())

    @property
    def is_awake(self):
        return not self.is_dead and self.frozen_until <= self.world.clock.now

    def redeem(self, role):
        try:
            claim = Claim(op="claim", role=role, ticket=self.world.new_name(), worker=self.name, toolset=role)
            if assignment := (yield from self.send(claim)):
                attempt = Attempt(self, assignment)
                self._attempts.append(attempt)
                try:
                    yield from carry_out(attempt)
                finally:
                    self._attempts.remove(attempt)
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
            if self.is_awake and self._attempts and not self.world.strikes("lost heartbeat", 0.15):
                self._beat()

    def _beat(self):
        tokens = [attempt.assignment.token for attempt in self._attempts]
        beat = Heartbeat(worker=self.name, roles=[], slots=SLOTS, tokens=tokens)
        revoked = self.world.rng.choice(self.world.replicas).heartbeat(beat)
        if revoked is None:
            return
        now = self.world.clock.now
        for attempt in self._attempts:
            # A revoked attempt is not stopped, so that stale attempts go on trying.
            attempt.is_revoked = attempt.assignment.token in revoked
            if attempt.awaited is not None and not attempt.is_revoked:
                attempt.awaited.vouch_for(now, now + LEASE_SECONDS)
