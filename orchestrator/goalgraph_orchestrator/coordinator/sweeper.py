"""One pass over what time alone changes: leases, timers and turns. Every replica sweeps; there is no leader."""

import threading
from collections.abc import Sequence
from functools import partial

from goalgraph_orchestrator.coordinator.commit import Change, Committed, Coordinator, Routine, Turn
from goalgraph_orchestrator.engine.attempts import expire_lease
from goalgraph_orchestrator.engine.records import goal_of
from goalgraph_orchestrator.engine.timers import wake
from goalgraph_orchestrator.engine.toolsets import fail_unserved
from goalgraph_orchestrator.errors import StoreUnavailable
from goalgraph_orchestrator.store import backlog, holds, workers

MAX_WOKEN = 500
_FORGET_WORKERS_SECONDS = 3_600.0
_DURATION_WEIGHT = 0.2


class Sweeper:
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator, self._database = coordinator, coordinator.database
        self._lease_seconds = coordinator.settings.lease_seconds
        self._offers = workers.Offers({}, [], set())
        self._one_refresh = threading.Lock()
        self._healthy_since: float | None = None
        self._last_pass = 0.0
        self._last_tidy = 0.0

    @property
    def interval_seconds(self) -> float:
        return min(1.0, self._lease_seconds / 5)

    def sweep(self) -> list[Change]:
        """The changes that are due. Raises `StoreUnavailable`."""
        try:
            self._database.sync_clock()
            now = self._database.now()
            self.refresh_catalogue()
            with self._database.read() as connection:
                changes: list[Change] = [Routine(name, wake) for name in workers.due_goals(connection, now, MAX_WOKEN)]
                changes += map(Turn, holds.next_in_line(connection, MAX_WOKEN))
                # Not at once: another replica, with newer settings, may know the role.
                unserved = backlog.unserved(
                    connection, self._coordinator.settings.roles, now - self._lease_seconds, MAX_WOKEN
                )
                changes += [Routine(name, partial(fail_unserved, role=role)) for name, role in unserved]
                lapsed = workers.lapsed_tokens(connection, now - self._lease_seconds)
            # Leases are about to be held against workers, so make sure that heartbeats can be written.
            if lapsed or now - self._last_tidy > _FORGET_WORKERS_SECONDS:
                with self._database.write() as connection:
                    workers.forget_workers(connection, now - max(_FORGET_WORKERS_SECONDS, 2 * self._lease_seconds))
                self._last_tidy = now
        except StoreUnavailable:
            self.note_outage()
            raise
        # A long gap between passes means that this process was frozen, and heard no heartbeats either.
        if self._healthy_since is None or self._database.now() - self._last_pass > self._lease_seconds * 2 / 3:
            self._healthy_since = now
        self._last_pass = now
        if now - self._healthy_since >= self._lease_seconds:
            before = now - self._lease_seconds
            changes += [
                Routine(goal_of(token), partial(expire_lease, token=token, claimed_before=before)) for token in lapsed
            ]
        return changes

    def note_outage(self) -> None:
        """A heartbeat could not be recorded. No lease expires until they could be for a whole lease."""
        self._healthy_since = None

    def refresh_catalogue(self) -> None:
        # Heartbeats and the sweep call this from several threads, and an older read must not land last.
        with self._one_refresh, self._database.read() as connection:
            coordinator, now = self._coordinator, self._database.now()
            if (offers := workers.offers(connection, now - self._lease_seconds)) != self._offers:
                coordinator.catalogue = workers.catalogue(connection, coordinator.settings.roles, offers)
                if offers.latest != self._offers.latest:
                    coordinator.catalogue_changed_at = now
                self._offers = offers

    def learn_durations(self, committed: Sequence[Committed]) -> None:
        """Keep a running mean for each role and tool, to order tasks that have no estimate."""
        durations = self._coordinator.durations
        for each in committed:
            for attempt in each.outbox.rows.attempts.values():
                if attempt.outcome == "succeeded" and attempt.ended_at is not None:
                    spec, seconds = each.graph.tasks[attempt.task].spec, attempt.ended_at - attempt.started_at
                    mean = durations.get((spec.role, spec.tool), seconds)
                    durations[spec.role, spec.tool] = mean + _DURATION_WEIGHT * (seconds - mean)
