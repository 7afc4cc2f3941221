"""Goals on real Redis, PostgreSQL, two replicas and three workers, while those are killed, frozen and emptied.

Each round submits some goals, causes a fault while they pay, submits more during it, and waits for them all.
The exit code is 1 if a goal was lost, a result was wrong or an irreversible call was repeated.
"""

import argparse
import json
import random
import signal
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, TypeVar

import redis

from benchmarks.chaos_tools import LOG, OLD_TOOLS
from goalgraph import ApiError, Client, GoalNotSucceeded, Unreachable
from goalgraph.testing import call, finish
from tests.servers import Postgres
from tests.support import Service, agent_task, eventually, tool_task
from tests.system.faults.stacks import Balancer, start_replica, start_worker

Result = TypeVar("Result")

WORKERS, REPLICAS = ["tester.1", "tester.2", "tester.3"], ["serve", "replica"]
_ROLES = json.dumps({"tester": {"tools": ["add", "store", "pay", "pay_oddly"], "concurrency": 8}})
_LOST_AFTER_SECONDS = 300
_ONE_AGENT_IN = 10
_ODD_RECEIPT, _NEW_ARGUMENT = 1, 2
"""Of each ten goals, the one whose payment returns what cannot be stored, and the one that old workers cannot run."""


def plan_of(number: int) -> dict[str, Any]:
    """Its result, and the amount that it pays, is 4 * number + 3."""
    paying = tool_task("paid", "pay", args={"cents": "${sum}"})
    tasks = [
        tool_task("left", "add", args={"a": number, "b": number + 1}),
        tool_task("right", "add", args={"a": number, "b": number + 2}),
        tool_task("sum", "add", args={"a": "${left}", "b": "${right}"}),
        paying if number % _ONE_AGENT_IN else agent_task("paid", "Pay ${sum}"),
        tool_task("stored", "store", args={"cents": "${paid}"}),
    ]
    if number % _ONE_AGENT_IN == _ODD_RECEIPT:
        tasks[3:] = [{**paying, "tool": "pay_oddly"}, {**tasks[4], "args": {"cents": "${sum}"}, "needs": ["paid"]}]
    if number % _ONE_AGENT_IN == _NEW_ARGUMENT:
        tasks[0]["args"] = {"a": number, "b": 1, "c": number}
    return {"tasks": tasks, "result": "${stored}"}


def insist(action: Callable[[], Result]) -> Result:
    """As a caller should: send it again until the service answers."""
    deadline = time.monotonic() + _LOST_AFTER_SECONDS
    while time.monotonic() < deadline:
        with suppress(Unreachable, ApiError):
            return action()
        time.sleep(0.2)
    return action()


class Faults:
    def __init__(self, service: Service, postgres: Postgres, rng: random.Random) -> None:
        self._service, self._postgres, self._rng, self._deploys = service, postgres, rng, 0
        self.by_name: dict[str, Callable[[], None]] = {
            "kill a worker": partial(self._kill, WORKERS),
            "freeze a worker": partial(self._freeze, WORKERS),
            "kill a replica": partial(self._kill, REPLICAS),
            "freeze a replica": partial(self._freeze, REPLICAS),
            "kill Redis": partial(self._kill, ["broker"]),
            "freeze Redis": partial(self._freeze, ["broker"]),
            "empty Redis": self._empty_redis,
            "crash the database": self._crash_database,
            "kill a worker and crash the database": self._both,
            "a rolling deploy": self._deploy,
        }

    def _kill(self, names: list[str]) -> None:
        with self._service.stopped(self._rng.choice(names)):
            pass

    def _freeze(self, names: list[str]) -> None:
        with self._service.frozen(self._rng.choice(names)):
            time.sleep(1.5 * self._service.deployment.settings.lease_seconds)

    def _empty_redis(self) -> None:
        with redis.Redis.from_url(self._service.deployment.addresses.broker_url) as broker:
            broker.flushall()

    def _crash_database(self) -> None:
        self._postgres.stop()
        self._postgres.start()

    def _deploy(self) -> None:
        """Each process drains and is replaced in turn. Beside the first worker, the others change their version."""
        self._deploys += 1
        for name in REPLICAS:
            with self._service.stopped(name, signal.SIGTERM):
                pass
        for name in WORKERS:
            [old] = self._service.supervisor.stop([name], 60)
            is_old = name != WORKERS[0] and self._deploys % 2
            self._service.supervisor.start(name, old.command, old.environment | {OLD_TOOLS: "1" if is_old else ""})

    def _both(self) -> None:
        self._kill(WORKERS)
        self._crash_database()


class Run:
    def __init__(self, service: Service, client: Client, rng: random.Random) -> None:
        self.service, self.client, self._rng = service, client, rng
        self.goals: dict[int, str] = {}
        self.answers: Counter[str] = Counter()
        self._seen_requests: set[str] = set()
        self._log: list[dict[str, Any]] = []

    def round(self, numbers: range, fault: Callable[[], None]) -> float:
        """The seconds from the start of the fault until each of the round's goals has ended or waits for a person."""
        early = [number for number in numbers if number % 3]
        with ThreadPoolExecutor(len(numbers) + 1) as pool:
            list(pool.map(self._submit, early))
            if ids := {self.goals[number] for number in early}:
                eventually(lambda: any(each["goal"] in ids for each in self.effects("pay begun")), _LOST_AFTER_SECONDS)
            time.sleep(self._rng.uniform(0, 0.9))
            started = time.monotonic()
            late = pool.map(self._submit, [number for number in numbers if number not in early])
            fault()
            list(late)
            # An agent may have to wait for a new worker to load the model code, so those run on into later rounds.
            list(pool.map(self._state_once_settled, [self.goals[each] for each in numbers if each % _ONE_AGENT_IN]))
        seconds = time.monotonic() - started
        self._answer_requests()
        return seconds

    def see_through(self) -> None:
        for goal_id in self.goals.values():
            while self._state_once_settled(goal_id) == "waiting":
                time.sleep(1)
                self._answer_requests()

    def effects(self, tool: str) -> list[dict[str, Any]]:
        path = self.service.folder / LOG
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        self._log += map(json.loads, lines[len(self._log) :])
        return [each for each in self._log if each["tool"] == tool]

    def _submit(self, number: int) -> None:
        self.goals[number] = insist(lambda: self.client.submit(plan=plan_of(number), idempotency_key=str(number))).id

    def _answer_requests(self) -> None:
        """From the tools' log. A call may have been frozen with its worker, so a new request waits a round."""
        requests, earlier = insist(self.client.requests), self._seen_requests
        self._seen_requests = {request.id for request in requests}
        for request in (each for each in requests if each.id in earlier):
            paid = [each["cents"] for each in self.effects("pay") if each["key"] == request.detail["key"]]
            with suppress(Unreachable, ApiError):
                self.client.answer(request.id, result=paid[0]) if paid else self.client.approve(request.id)
                self.answers["it happened" if paid else "it did not happen"] += 1

    def _state_once_settled(self, goal_id: str) -> str:
        try:
            return insist(partial(self.client.wait, goal_id, _LOST_AFTER_SECONDS)).state
        except GoalNotSucceeded as error:
            return error.goal.state


def report(run: Run, seconds: dict[str, list[float]]) -> int:
    goals = {number: insist(partial(run.client.get, goal_id)) for number, goal_id in run.goals.items()}
    paid = Counter((each["goal"], each["cents"]) for each in run.effects("pay"))
    due = Counter((goal.id, 4 * number + 3) for number, goal in goals.items())
    keys = {(each["goal"], each["key"]) for each in run.effects("store")}
    broken = {
        "goals that did not succeed": sum(goal.state != "succeeded" for goal in goals.values()),
        "goals made twice": len(run.client.list(limit=None)) - len(goals),
        "wrong results": sum(goal.result not in (None, 4 * number + 3) for number, goal in goals.items()),
        "irreversible calls repeated or wrong": (paid - due).total(),
        "irreversible calls missing": (due - paid).total(),
        "idempotent calls under a second key": len(keys) - len({goal for goal, _ in keys}),
    }
    faults = sum(len(each) for name, each in seconds.items() if name != "no fault")
    print(f"{len(goals):,} goals, {faults} faults")
    print(*(f"{name}: {count}" for name, count in broken.items()), sep="\n")
    print(f"idempotent calls repeated with their key: {len(run.effects('store')) - len(keys)}")
    print(f"unknown effects put to a person: {dict(run.answers)}")
    print("\n| Fault | Rounds | Median s | Longest s |\n| --- | --- | --- | --- |")
    for name, each in seconds.items():
        print(f"| {name} | {len(each)} | {statistics.median(each):.1f} | {max(each):.1f} |")
    return int(any(broken.values()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--goals", type=int, default=1_000)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--lease-seconds", type=float, default=3)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, seconds = random.Random(options.seed), defaultdict(list)
    with ExitStack() as exits:
        postgres = exits.enter_context(Postgres(fsync=True))
        settings = {"database_url": postgres.new_database(), "lease_seconds": options.lease_seconds}
        environment = {"GOALGRAPH_ROLES": _ROLES, "GOALGRAPH_TOOL_MODULES": "benchmarks.chaos_tools"}
        service = exits.enter_context(Service(None, roles=[], environment=environment, **settings))
        if service.deployment.broker.is_stand_in:
            sys.exit("this needs a real Redis; install redis-server")
        cents = lambda asked: int(asked.task.split()[1])  # noqa: E731
        service.model.on_task("Pay", lambda asked: call("pay", cents=cents(asked)), lambda asked: finish(cents(asked)))
        balancer = exits.enter_context(Balancer([service.deployment.port, start_replica(service, "replica")]))
        for name in WORKERS:
            start_worker(service, name, "tester", url=balancer.url)
        eventually(lambda: any(each.workers == len(WORKERS) for each in service.client.queues()), 120)
        run = Run(service, exits.enter_context(Client(balancer.url, service.api_key)), rng)
        faults = {"no fault": lambda: None, **Faults(service, postgres, rng).by_name}
        kinds = list(faults)[1:]
        names = [kinds[number % len(kinds)] for number in range(options.faults)] + ["no fault"] * 5
        rng.shuffle(names)
        for place, name in enumerate(["no fault", *names]):
            numbers = range(options.goals * place // (len(names) + 1), options.goals * (place + 1) // (len(names) + 1))
            taken = run.round(numbers, faults[name])
            print(f"{place}: {name}: {taken:.1f} s", file=sys.stderr)
            if place:  # The first round waits for the workers to start.
                seconds[name].append(taken)
        run.see_through()
        return report(run, {name: seconds[name] for name in faults if name in seconds})


if __name__ == "__main__":
    sys.exit(main())
