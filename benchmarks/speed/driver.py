"""Measures one system in a process of its own. Reads a job as JSON, and prints the median cost of each work."""

import importlib
import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import psutil

from benchmarks.speed.processes import Servers

_SAMPLE_SECONDS = 0.5


@dataclass(frozen=True)
class Job:
    system: str
    servers: Servers
    slots: int
    warm_ups: list[list[Any]]
    works: dict[str, list[Any]]
    repeats: int


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: dict[str, float]
    """By kind of process."""
    megabytes: float
    """The most that the system's server and workers held. Shared pages count in each process."""


def run_job(job: Job, peers_python: str) -> dict[str, Cost]:
    python = sys.executable if job.system.startswith("goalgraph") else peers_python
    command = [python, "-m", __name__]
    done = subprocess.run(command, input=json.dumps(asdict(job)), stdout=subprocess.PIPE, text=True, check=True)
    costs = {name: Cost(**each) for name, each in json.loads(done.stdout.splitlines()[-1]).items()}
    for name, cost in costs.items():
        cpu = ", ".join(f"{kind} {seconds:.2f}" for kind, seconds in cost.cpu_seconds.items())
        print(f"{job.system}, {name}: {cost.seconds:.3f} s in {cost.megabytes:.0f} MB; CPU, s: {cpu}", file=sys.stderr)
    return costs


def _measure(work: Callable[[], None], servers: Servers) -> Cost:
    own = psutil.Process().children(recursive=True)
    before, started, megabytes = _cpu_seconds(servers), time.perf_counter(), 0.0
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(work)
        while not running.done():
            megabytes = max(megabytes, sum(each.memory_info().rss for each in own) / 1e6)
            wait([running], _SAMPLE_SECONDS)
        running.result()
    return Cost(time.perf_counter() - started, dict(_cpu_seconds(servers) - before), megabytes)


def _cpu_seconds(servers: Servers) -> Counter[str]:
    kinds = {psutil.Process(): "client"}
    for each in psutil.Process().children(recursive=True):
        kinds[each] = "server" if {"serve", "start-dev"}.intersection(each.cmdline()) else "workers"
    for kind, pid in servers.pids.items():
        kinds |= dict.fromkeys([psutil.Process(pid), *psutil.Process(pid).children()], kind)
    seconds = Counter[str]()
    for each, kind in kinds.items():
        with suppress(psutil.NoSuchProcess):
            seconds[kind] += sum(each.cpu_times()[:4])  # With the children that have ended.
    return seconds


def main() -> None:
    fields = json.load(sys.stdin)
    job = Job(**fields | {"servers": Servers(**fields["servers"])})
    system = importlib.import_module(f"benchmarks.speed.systems.{job.system}")
    medians = {}
    with system.running(job.servers, job.slots) as run:
        for work in job.warm_ups:
            run(work)
        for name, work in job.works.items():
            costs = [_measure(partial(run, work), job.servers) for _ in range(job.repeats)]
            medians[name] = asdict(sorted(costs, key=lambda cost: cost.seconds)[len(costs) // 2])
    print(json.dumps(medians), flush=True)


if __name__ == "__main__":
    main()
