"""One seed: a storm of faults, then a calm in which every goal must end."""

import random
from collections import Counter
from functools import partial
from itertools import count

from goalgraph_orchestrator.store import workers
from goalgraph_orchestrator.store.snapshots import goal_versions, snapshot
from goalgraph_shared.contracts.roles import Catalogue
from tests.engine.simulation.auditor import Auditor
from tests.engine.simulation.clock import START, Clock
from tests.engine.simulation.outside import Outside
from tests.engine.simulation.person import Person
from tests.engine.simulation.plans import EFFECTS, FIRST_HEARTBEAT, LEASE_SECONDS, SETTINGS, TOOLS
from tests.engine.simulation.replica import LOST, Replica
from tests.engine.simulation.store import FaultyDatabase, MemoryBlobs
from tests.engine.simulation.witness import Witness
from tests.engine.simulation.worker import SLOTS, Worker

_MAX_CALM_SECONDS = 1_500


def open_store(url):
    """One store serves any number of seeds."""
    database = FaultyDatabase(url)
    with database.write() as connection:
        workers.record_heartbeat(database, connection, FIRST_HEARTBEAT, 0)
    return database


class World:
    catalogue = Catalogue(SETTINGS.roles, {role: {each.name: each for each in TOOLS[role]} for role in TOOLS})

    def __init__(self, database, seed):
        self.rng = random.Random(seed)
        self.clock = Clock()
        self.database = database
        database.time = lambda: self.clock.now
        database.empty()
        self.blobs = MemoryBlobs()
        self.witness = Witness(database)
        self.auditor = Auditor(self)
        self.outside = Outside(self.clock, self.auditor.took_effect)
        self.tools = self.rng.sample(list(EFFECTS), self.rng.randint(1, 3))
        """A seed uses few tools, so that its calls often meet."""
        self.tickets = Counter()
        self.counts = Counter()
        self._seed = seed
        self._names = count()
        self._strengths = {}
        self._calm_at = START + self.rng.uniform(20, 90)
        self.replicas = [Replica(self), Replica(self)]
        self.workers = [Worker(self), Worker(self)]

    def run(self):
        """Gives how often each fault and each event occurred. Raises if a promise was broken."""
        people = [Person(self) for _ in range(self.rng.choice([1, 1, 1, 2]))]
        for actor in (self._storm(), *(person.live() for person in people)):
            self.clock.start(actor)
        while self.database.is_down or self.outside.is_busy or not all(person.is_done for person in people):
            assert self.clock.now < self._calm_at + _MAX_CALM_SECONDS, "a goal did not end after the faults stopped"
            self.clock.run_until(self.clock.now + 4)
            if not self.database.is_down and self.rng.random() < 0.2:
                self.witness.check_state()
        goals = [snapshot(self.database, goal_id) for goal_id in goal_versions(self.database)]
        self.witness.check_endings(goals, sum(person.submissions for person in people))
        self.auditor.check_endings(goals)
        self.counts.update(event.type for each in goals for event in each.rows.events)
        return self.counts

    def peek(self, goal_id):
        """Gives what is stored of the goal, even while the replicas cannot reach the database."""
        was_down = self.database.is_down
        self.database.is_down = False
        stored = snapshot(self.database, goal_id)
        self.database.is_down = was_down
        return stored

    def story(self):
        """Gives the goals' events and the outside world's orders, in the order of time."""
        self.database.is_down = False
        lines = [
            (event.at, f"{goal_id} {event.type} {event.task or ''} {event.data or ''}")
            for goal_id in goal_versions(self.database)
            for event in snapshot(self.database, goal_id).rows.events
        ]
        lines += [(order.placed_at, f"outside: {order}") for order in self.outside.orders]
        return [f"{at - START:7.2f} {line}" for at, line in sorted(lines, key=lambda entry: entry[0])]

    def new_name(self):
        return f"{self._seed}n{next(self._names)}"

    def strikes(self, fault, chance):
        """Each seed leaves some faults out and doubles others, which reaches states that an even mix would not."""
        if fault not in self._strengths:
            self._strengths[fault] = self.rng.choice([0, 1, 1, 2])
        if self.clock.now >= self._calm_at or self.rng.random() >= chance * self._strengths[fault]:
            return False
        self.counts[fault] += 1
        return True

    def delay(self):
        return self.rng.uniform(0, 1.5 * LEASE_SECONDS if self.strikes("late message", 0.03) else 0.1)

    def send(self, command, answer):
        replica = self.rng.choice(self.replicas)
        if self.strikes("repeated message", 0.1):
            seconds = self.rng.uniform(0, self.rng.choice([0.2, 2, 2 * LEASE_SECONDS]))
            self.clock.after(seconds, partial(self.rng.choice(self.replicas).receive, command))
        if self.strikes("lost request", 0.04):
            self.clock.after(1, partial(answer, LOST))
        elif self.strikes("lost reply", 0.06):
            self.clock.after(self.delay(), partial(replica.receive, command))
            self.clock.after(1, partial(answer, LOST))
        else:
            self.clock.after(self.delay(), partial(replica.receive, command, answer))

    def deliver_tickets(self):
        for role in sorted(self.tickets):
            while self.tickets[role] and (
                free := [each for each in self.workers if each.is_awake and each.busy < SLOTS]
            ):
                worker = self.rng.choice(free)
                self.tickets[role] -= 1
                worker.busy += 1
                self.clock.start(worker.redeem(role))

    def kill(self, worker):
        worker.is_dead = True
        self.workers[self.workers.index(worker)] = Worker(self)

    def _storm(self):
        rng = self.rng
        while self.clock.now < self._calm_at:
            yield rng.uniform(0, 4)
            seconds = rng.uniform(0, 3 * LEASE_SECONDS)
            if self.strikes("worker killed", 0.05):
                self.kill(rng.choice(self.workers))
            if self.strikes("worker frozen", 0.08):
                rng.choice(self.workers).frozen_until = self.clock.now + seconds
            if self.strikes("replica killed", 0.03):
                rng.choice(self.replicas).crash(seconds / 2)
            if self.strikes("broker emptied", 0.1):
                self.tickets.clear()
            if self.strikes("database down", 0.02):
                self.database.is_down = True
                yield seconds / 2
                self.database.is_down = False
