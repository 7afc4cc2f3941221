"""One `serve` process: a real coordinator and sweeper, driven as the service drives them."""

from functools import partial

from goalgraph_orchestrator.coordinator.capacity import claimable
from goalgraph_orchestrator.coordinator.commands import Change, SystemChange
from goalgraph_orchestrator.coordinator.commit import Coordinator
from goalgraph_orchestrator.coordinator.sweeper import Sweeper
from goalgraph_orchestrator.engine.flow import prepared
from goalgraph_orchestrator.errors import Conflict, NotFound, StoreUnavailable
from goalgraph_orchestrator.preparing import prepare
from goalgraph_orchestrator.provenance.earlier import EarlierGoals
from goalgraph_orchestrator.store import backlog, workers
from goalgraph_shared.problems import InvalidInput
from tests.engine.simulation.plans import LEASE_SECONDS, SETTINGS
from tests.engine.simulation.store import FAULTS, Crash

LOST = StoreUnavailable("no reply came")


class Replica:
    def __init__(self, world):
        self.world = world
        self.database = world.database
        self._inbox = []
        self._broken = None
        self._boot()
        world.clock.start(self._sweep_forever())

    def receive(self, command, answer=lambda _: None):
        """Commands that arrive close together share a commit."""
        if not self._inbox:
            self.world.clock.after(0.1, self._commit)
        self._inbox.append((command, answer))

    def heartbeat(self, beat):
        """Gives the tokens that are revoked, or None if the heartbeat was not recorded."""
        if not self.is_up:
            return None
        try:
            with self.database.write() as connection:
                workers.record_heartbeat(self.database, connection, beat, self.database.now())
                return workers.ended_tokens(connection, beat.worker, beat.tokens)
        except StoreUnavailable:
            self._sweeper.note_outage()
            return None

    def engines_world(self):
        return self._coordinator.world()

    def crash(self, seconds):
        if self.is_up:
            self.is_up = False
            self.world.clock.after(seconds, self._boot)

    def _boot(self):
        self._coordinator = Coordinator(self.database, SETTINGS)
        self._coordinator.new_secret = self.world.new_name
        self._coordinator.listeners.append(self._publish)
        self._coordinator.catalogue = self.world.catalogue
        self._sweeper = Sweeper(self._coordinator)
        self._earlier = EarlierGoals(self.database, self._coordinator.world)
        self.is_up = True

    def _commit(self):
        world = self.world
        batch = self._inbox
        self._inbox = []
        results = [LOST] * len(batch)
        if self.is_up:
            if world.strikes("failed commit", 0.08):
                self.database.next_fault = world.rng.choice(list(FAULTS))
            try:
                results = self._coordinator.execute([command for command, _ in batch])
            except Crash:
                self.crash(world.rng.uniform(0, 3))
            self.database.next_fault = None
        if self._broken:
            raise self._broken
        for (command, _), result in zip(batch, results, strict=True):
            if isinstance(command, SystemChange) and isinstance(result, NotFound):
                continue  # It came after the goal had ended.
            if isinstance(result, Exception) and not isinstance(result, StoreUnavailable | Conflict | InvalidInput):
                raise result
        for (_, answer), result in zip(batch, results, strict=True):
            answer(result)

    def _publish(self, committed):
        world = self.world
        for each in committed:
            try:
                world.witness.committed(each.graph, each.outbox.rows)
            except AssertionError as error:  # The coordinator would only log it.
                self._broken = error
            if not world.strikes("lost tickets", 0.1):
                world.tickets.update(each.outbox.tickets)
            for job in each.outbox.preparations:
                if not world.strikes("lost preparation", 0.15):
                    outcome = self._earlier.with_reuse(job, prepare(job, world.blobs, SETTINGS.limits), world.blobs)
                    change = Change(job.goal_id, partial(prepared, job=job, outcome=outcome))
                    world.clock.after(world.delay(), partial(self.receive, change))
        world.clock.after(0, world.deliver_tickets)

    def _sweep_forever(self):
        while True:
            yield self.world.rng.uniform(0.3, 0.5) * LEASE_SECONDS
            if not self.is_up:
                continue
            try:
                for change in self._sweeper.sweep():
                    self.receive(change)
                with self.database.read() as connection:
                    self.world.tickets = claimable(SETTINGS, backlog.totals(connection))
            except StoreUnavailable:
                continue
            self.world.deliver_tickets()
