"""Goals on real Redis, PostgreSQL, two replicas and three workers, while those are killed, frozen and emptied.

Each round submits a goal, waits until a tool begins a call with an effect, and causes a fault during that call.
Meanwhile a script plays the person, who cancels and retries some goals and says what became of unknown calls.
The exit code is 1 if a promise was broken.
"""

import argparse
import json
import math
import os
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, TypeVar

from benchmarks.chaos_faults import WORKERS, Faults
from benchmarks.chaos_goals import Entry, Log, broken_promises, effects_among, kind_of, plan_of
from benchmarks.chaos_tools import LOG, WORK_SECONDS, WORKER_NAME
from goalgraph import ApiError, Client, Goal, Unreachable
from goalgraph.testing import call, finish
from goalgraph_shared.contracts.views import RequestView
from tests.servers import Postgres
from tests.support import Service, eventually
from tests.system.faults.stacks import Balancer, start_replica, start_worker

Result = TypeVar("Result")

_TOOLS = ["add", "give_up", "store", "pay", "pay_oddly", "book"]
_ROLES = json.dumps({"tester": {"tools": _TOOLS, "concurrency": 8}})
_LOST_AFTER_SECONDS = 300
_MAX_OPEN_GOALS = 12
_LOOK_SECONDS = 1.0


def insist(action: Callable[[], Result]) -> Result:
    """Sends a request again until the service answers, as a caller should."""
    deadline = time.monotonic() + _LOST_AFTER_SECONDS
    while time.monotonic() < deadline:
        with suppress(Unreachable, ApiError):
            return action()
        time.sleep(0.2)
    return action()


class Person:
    """Sees each goal through to its end, on a thread for that goal."""

    def __init__(self, client: Client, log: Log, faults: Faults) -> None:
        self._client = client
        self._log = log
        self._faults = faults
        self._room = threading.Semaphore(_MAX_OPEN_GOALS)
        self._counting = threading.Lock()
        self.counts: Counter[str] = Counter()

    def has_room(self) -> bool:
        return self._room.acquire(blocking=False)

    def see_through(self, number: int) -> Goal:
        try:
            goal_id = insist(partial(self._client.submit, plan=plan_of(number), idempotency_key=str(number))).id
            if "cancelled" in kind_of(number):
                self._await_first_call(goal_id)
                insist(partial(self._client.cancel, goal_id))
            return self._await_last_end(goal_id)
        finally:
            self._room.release()

    def _await_first_call(self, goal_id: str) -> None:
        """A fault may cut the call off before the tool logs anything, and then the goal waits for a person."""
        look_at = time.monotonic() + _LOOK_SECONDS
        while not self._log.of_goal(goal_id):
            time.sleep(0.03)
            if time.monotonic() > look_at:
                if insist(partial(self._client.get, goal_id)).state != "running":
                    return
                look_at = time.monotonic() + _LOOK_SECONDS

    def _await_last_end(self, goal_id: str) -> Goal:
        deadline = time.monotonic() + _LOST_AFTER_SECONDS
        while True:
            time.sleep(_LOOK_SECONDS)
            goal = insist(partial(self._client.get, goal_id))
            code = goal.reason.code if goal.reason else None
            # What fails here is tried again at the next look.
            with suppress(Unreachable, ApiError):
                if time.monotonic() > deadline:
                    return goal
                if goal.state == "waiting":
                    for request in self._client.requests(goal_id):
                        self._answer(request)
                elif goal.state == "cancelled" or code == "worker_killed":
                    self._client.retry(goal_id)
                    self._count(f"retries after {code or goal.state}")
                elif goal.ended_at is not None:
                    return goal

    def _answer(self, request: RequestView) -> None:
        """The answer comes from the tools' log, once the call can no longer take effect."""
        if request.kind != "effect":
            self._count(f"other requests, which were rejected: {request.message}")
            self._client.reject(request.id)
            return
        # A worker that is frozen may hold the call's permit, and make the call when it thaws.
        time.sleep(max(0.0, self._faults.workers_thaw_at - time.monotonic()) + _LOOK_SECONDS)
        entries = [entry for entry in self._log.of_goal(request.goal) if entry["key"] == request.detail["key"]]
        if made := [entry for entry in entries if entry["has_happened"]]:
            self._client.answer(request.id, result=made[0]["result"])
            self._count("unknown calls put to a person that had happened")
        elif not any(map(_is_callers_process_alive, entries)):
            self._client.approve(request.id)
            self._count("unknown calls put to a person that had not happened")

    def _count(self, what: str) -> None:
        with self._counting:
            self.counts[what] += 1


def _is_callers_process_alive(entry: Entry) -> bool:
    try:
        os.kill(entry["pid"], 0)
    except ProcessLookupError:
        return False
    return True


def run_rounds(person: Person, log: Log, faults: Faults, names: list[str], options: argparse.Namespace) -> list[Goal]:
    rng = random.Random(options.seed)
    started = time.monotonic()
    goals = []
    with ThreadPoolExecutor(_MAX_OPEN_GOALS) as pool:
        for place, name in enumerate(names, 1):
            if time.monotonic() - started > 60 * options.minutes:
                break
            seen = len(log)
            submit_at = 0.0
            while not (begun := [entry for entry in log.after(seen) if not entry["has_happened"]]):
                if time.monotonic() >= submit_at and person.has_room():
                    goals.append(pool.submit(person.see_through, len(goals)))
                    submit_at = time.monotonic() + 2 * options.lease_seconds
                time.sleep(0.02)
            time.sleep(rng.uniform(0, 2 * WORK_SECONDS))
            faults.cause(name, begun[-1]["worker"])
            person.counts[f"fault: {name}"] += 1
            print(f"{place}: {name}, after {time.monotonic() - started:.0f} s", file=sys.stderr)
        faults.thaw_all()
    return [goal.result() for goal in goals]


def report(goals: list[Goal], client: Client, log: Log, counts: Counter[str]) -> int:
    broken: Counter[str] = Counter()
    for number, goal in enumerate(goals):
        entries = log.of_goal(goal.id)
        found = broken_promises(number, goal, entries)
        broken.update(found)
        if any(found.values()):
            print(f"goal {number}, which {kind_of(number)}, is {goal.state}: {goal.reason}", *entries, sep="\n")
        undos = effects_among(entries, "release")
        undone = {entry["result"] for entry in undos}
        counts["irreversible calls"] += len(effects_among(entries, "pay", "book"))
        counts["calls undone"] += len(undone)
        counts["undos repeated"] += len(undos) - len(undone)
        counts["idempotent calls repeated"] += len(effects_among(entries, "store")[1:])
    broken["goals made twice"] = len(insist(partial(client.list, limit=None))) - len(goals)
    faults = sum(count for name, count in counts.items() if name.startswith("fault: "))
    print(f"{len(goals):,} goals, {faults:,} faults")
    for name, count in [*broken.items(), *sorted(counts.items())]:
        print(f"{name}: {count:,}")
    return 1 if broken.total() else 0


def _cents_asked_for(asked: Any) -> int:
    return int(asked.task.split()[1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=1_000)
    parser.add_argument("--minutes", type=float, default=math.inf, help="cause no more faults after this time")
    parser.add_argument("--lease-seconds", type=float, default=2)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with ExitStack() as exits:
        postgres = exits.enter_context(Postgres(fsync=True))
        settings = {"database_url": postgres.new_database(), "lease_seconds": options.lease_seconds}
        environment = {"GOALGRAPH_ROLES": _ROLES, "GOALGRAPH_TOOL_MODULES": "benchmarks.chaos_tools"}
        service = exits.enter_context(Service(None, roles=[], environment=environment, **settings))
        if service.deployment.broker.is_stand_in:
            sys.exit("this needs a real Redis; install redis-server")
        service.model.on_task(
            "Pay",
            lambda asked: call("pay", cents=_cents_asked_for(asked)),
            lambda asked: finish(_cents_asked_for(asked)),
        )
        ports = {"serve": service.deployment.port, "replica": start_replica(service, "replica")}
        balancer = exits.enter_context(Balancer(list(ports.values())))
        for name in WORKERS:
            start_worker(service, name, "tester", url=balancer.url, **{WORKER_NAME: name})
        eventually(lambda: any(each.workers == len(WORKERS) for each in service.client.queues()), 120)
        client = exits.enter_context(Client(balancer.url, service.api_key))
        log = Log(service.folder / LOG)
        faults = Faults(service, postgres, ports, random.Random(options.seed))
        person = Person(client, log, faults)
        goals = run_rounds(person, log, faults, faults.draw(options.faults), options)
        return report(goals, client, log, person.counts)


if __name__ == "__main__":
    sys.exit(main())
