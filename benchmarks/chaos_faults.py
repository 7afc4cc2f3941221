"""The faults of the chaos run. A frozen process thaws by itself and a killed one starts again, so faults overlap."""

import random
import signal
import threading
import time
from collections.abc import Callable
from functools import partial

import redis

from benchmarks.chaos_tools import OLD_TOOLS
from tests.servers import Postgres
from tests.support import Service, eventually
from tests.system.faults.stacks import is_ready

WORKERS = ["tester.1", "tester.2", "tester.3"]
_FROZEN_LEASES = 1.5
_START_SECONDS = 300

Fault = Callable[[str], None]
"""It is given the worker that is making a call at that moment."""


class Faults:
    def __init__(self, service: Service, postgres: Postgres, ports: dict[str, int], rng: random.Random) -> None:
        self._service = service
        self._postgres = postgres
        self._ports = ports
        self._rng = rng
        self._freezes: dict[str, threading.Thread] = {}
        self.workers_thaw_at = 0.0
        # A fault that makes a Python process start again costs seconds of a processor, so those are the rarer ones.
        self._shares: dict[str, tuple[int, Fault]] = {
            "kill a worker": (10, self._kill),
            "freeze a worker": (20, self._freeze),
            "kill a replica": (5, lambda _: self._kill(self._any_replica())),
            "freeze a replica": (12, lambda _: self._freeze(self._any_replica())),
            "kill Redis": (12, lambda _: self._kill("broker")),
            "freeze Redis": (10, lambda _: self._freeze("broker")),
            "empty Redis": (16, lambda _: self._empty_redis()),
            "crash the database": (8, lambda _: self._crash_database()),
            "kill a worker and crash the database": (2, self._kill_and_crash_database),
            "deploy a worker": (3, self._deploy_worker),
            "deploy a replica": (2, lambda _: self._kill(self._any_replica(), signal.SIGTERM)),
        }

    def draw(self, count: int) -> list[str]:
        """Gives the names of so many faults. Each hundred has every fault in its share."""
        hundred = [name for name, (share, _) in self._shares.items() for _ in range(share)]
        names: list[str] = []
        while len(names) < count:
            names += self._rng.sample(hundred, len(hundred))
        return names[:count]

    def cause(self, name: str, worker: str) -> None:
        _, fault = self._shares[name]
        fault(worker)

    def thaw_all(self) -> None:
        for name in list(self._freezes):
            self._await_thaw(name)

    def _await_thaw(self, name: str) -> None:
        if freeze := self._freezes.pop(name, None):
            freeze.join()

    def _any_replica(self) -> str:
        """Gives one that serves, because a fault of a process that is still starting would show nothing."""
        while True:
            for name in self._rng.sample(list(self._ports), len(self._ports)):
                is_frozen = name in self._freezes and self._freezes[name].is_alive()
                if not is_frozen and is_ready(self._ports[name]):
                    return name
            time.sleep(0.1)

    def _kill(self, name: str, how: signal.Signals = signal.SIGKILL) -> None:
        self._await_thaw(name)
        with self._service.stopped(name, how):
            pass

    def _freeze(self, name: str) -> None:
        self._await_thaw(name)
        seconds = _FROZEN_LEASES * self._service.deployment.settings.lease_seconds
        if name in WORKERS:
            self.workers_thaw_at = time.monotonic() + seconds
        self._freezes[name] = threading.Thread(target=self._hold_frozen, args=(name, seconds))
        self._freezes[name].start()

    def _hold_frozen(self, name: str, seconds: float) -> None:
        with self._service.frozen(name):
            time.sleep(seconds)

    def _empty_redis(self) -> None:
        self._await_thaw("broker")
        with redis.Redis.from_url(self._service.deployment.addresses.broker_url) as broker:
            eventually(partial(_has_emptied, broker), _START_SECONDS)

    def _crash_database(self) -> None:
        self._postgres.stop()
        self._postgres.start()

    def _kill_and_crash_database(self, worker: str) -> None:
        self._kill(worker)
        self._crash_database()

    def _deploy_worker(self, name: str) -> None:
        """The worker drains and is replaced. Any but the first changes between the old tools and the new."""
        self._await_thaw(name)
        [old] = self._service.supervisor.stop([name], 60)
        environment = old.environment | {OLD_TOOLS: ""}
        if name != WORKERS[0] and not old.environment.get(OLD_TOOLS):
            environment[OLD_TOOLS] = "1"
        self._service.supervisor.start(name, old.command, environment)


def _has_emptied(broker: redis.Redis) -> bool:
    try:
        return bool(broker.flushall())
    except redis.ConnectionError:
        return False  # Redis has just been killed, and is starting.
