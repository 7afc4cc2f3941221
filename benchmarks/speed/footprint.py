"""Many agents at once, and the commands' start-up."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import psutil

from benchmarks.speed.processes import Servers
from goalgraph.local.deployment import command
from goalgraph.testing import ModelCall, Reply, call
from tests.support import Service, eventually

_ONE_TASK = "tasks: [{id: a, role: analyst, tool: calculate, args: {expression: 1 + 1}}]"


def measure_agents(options: Namespace, new_servers: Callable[[], Servers]) -> None:
    tasks, calls, call_seconds = (6, 2, 0.05) if options.tiny else (1_000, options.agent_calls, 2.0)
    servers = new_servers()
    roles = json.dumps({"analyst": {"concurrency": tasks // 2, "tools": ["calculate"]}})
    with Service(
        None,
        roles=["analyst"],
        environment={"GOALGRAPH_ROLES": roles},
        database_url=servers.postgres,
        broker_url=servers.redis,
    ) as service:

        def reply(asked: ModelCall) -> Reply | str:
            time.sleep(call_seconds)
            return call("calculate", expression=f"{asked.turn} + 1") if asked.turn < calls - 1 else "done"

        def run(count: int, objective: str) -> float:
            plan = {"tasks": [{"id": f"t{n}", "role": "analyst", "objective": objective} for n in range(count)]}
            started = time.perf_counter()
            service.client.submit(plan=plan, budget={"tokens": 10**9}).wait()
            return time.perf_counter() - started

        service.model.on_task("Work", reply)
        service.deployment.start_worker("second", ["analyst"])
        eventually(lambda: any(each.workers == 2 for each in service.client.queues()), 60)
        service.model.on_task("Warm up", "done")
        run(min(tasks, 100), "Warm up")
        ratio = run(tasks, "Work") / (calls * call_seconds)
        megabytes = _megabytes(psutil.Process().children(recursive=True))
    print(f"{tasks:,} agents of {calls} calls of {call_seconds:g} s: {ratio:.2f} times the ideal, {megabytes:.0f} MB")


def measure_commands(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        variables = {name: value for name, value in os.environ.items() if not name.startswith("GOALGRAPH_")}
        variables["GOALGRAPH_HOME"] = f"{folder}/home"
        Path(folder, "plan.yaml").write_text(_ONE_TASK)

        def run(*arguments: str) -> str:
            return subprocess.run(
                command(*arguments), env=variables, cwd=folder, capture_output=True, text=True, check=True
            ).stdout

        def time_command(title: str, *arguments: str) -> None:
            seconds = []
            for _ in range(options.repeats):
                started = time.perf_counter()
                run(*arguments)
                seconds.append(time.perf_counter() - started)
            print(f"{title}: {statistics.median(seconds):.2f} s")

        time_command("goalgraph --help", "--help")
        time_command("a cold run of one task", "run", "--plan", "plan.yaml")
        up = command("up", "--port", "0", "--no-flower")
        with subprocess.Popen(
            up, env=variables, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as service:
            try:
                next(line for line in service.stdout or () if line.startswith("Ready"))
                time_command("goalgraph status", "status", run("submit", "--plan", "plan.yaml").strip())
            finally:
                service.terminate()


def _megabytes(processes: list[psutil.Process]) -> float:
    """Resident memory, which counts shared pages in every process."""
    return sum(each.memory_info().rss for each in processes) / 1e6
