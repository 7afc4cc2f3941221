"""Whether a task costs more in a large goal, or in a store that holds many old ones."""

import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace

import psutil

from benchmarks.speed.processes import Servers
from benchmarks.speed.systems.goalgraph import as_plan, stack
from benchmarks.speed.workloads import diamond, fan
from goalgraph import Client
from goalgraph.testing import Stack
from goalgraph_orchestrator.store import commits
from goalgraph_orchestrator.store.commits import Commit, as_rows, store
from goalgraph_orchestrator.store.database import Database

_COPIES_A_COMMIT = 1_000


def measure_growth(options: Namespace, new_servers: Callable[[], Servers]) -> None:
    small, larger, old_goals = (10, [20], 20) if options.tiny else (1_000, [10_000, 50_000], 100_000)
    servers = new_servers()
    for name, url in (("goalgraph", servers.postgres), ("goalgraph_sqlite", f"sqlite:///{servers.folder}/growth.db")):
        if name not in options.systems:
            continue
        with stack(url, servers.redis, 32) as service:
            client = service.client
            _seconds_a_task(client, small, 1)
            base = _seconds_a_task(client, small, options.repeats)
            print(f"{name}, a fan of {small:,}: {base * 1_000:.2f} ms a task")
            _measure_for_each(name, service, small, larger[0])
            for width in larger:
                print(
                    f"{name}, a fan of {width:,}: {_seconds_a_task(client, width, 1) / base:.2f} times that", flush=True
                )
            _copy_goal(Database(url), client.submit(plan=as_plan(diamond())).wait().id, old_goals)
            ratio = _seconds_a_task(client, small, options.repeats) / base
            print(f"{name}, with {old_goals:,} old goals: {ratio:.2f} times that")


def _seconds_a_task(client: Client, tasks: int, repeats: int) -> float:
    plan, seconds = as_plan(fan(tasks - 1)), []
    for _ in range(repeats):
        started = time.perf_counter()
        client.submit(plan=plan).wait()
        seconds.append(time.perf_counter() - started)
    return sorted(seconds)[repeats // 2] / tasks


def _measure_for_each(name: str, service: Stack, *sizes: int) -> None:
    serve = next(each for each in psutil.Process().children() if "serve" in each.cmdline())
    task = {"id": "each", "role": "bench", "tool": "sleep", "for_each": "${inputs.items}"}
    plan = {"inputs": {"items": {"type": "array"}}, "tasks": [task]}
    for size in sizes:
        before, started = serve.memory_info().rss, time.perf_counter()
        service.client.submit(plan=plan, inputs={"items": list(range(size))}).wait()
        milliseconds, grown = (time.perf_counter() - started) * 1_000 / size, serve.memory_info().rss - before
        print(f"{name}, a for_each of {size:,}: {milliseconds:.2f} ms an item, serve grew by {grown / 1e6:.0f} MB")


def _copy_goal(database: Database, goal_id: str, count: int) -> None:
    """Running that many goals would take too long, so store copies of one, with its tasks and attempts."""
    with database.read() as connection:
        goal, rows = commits.load_goal(connection, goal_id), commits.load_since(connection, goal_id, 0)
        brief = commits.load_brief(connection, goal_id)

    def copy(number: int) -> Commit:
        name = f"g_0{number:020x}"
        attempts = [
            replace(each, token=f"{name}.{each.task}", ticket=name + each.task) for each in rows.attempts.values()
        ]
        copied = replace(rows, attempts={each.token: each for each in attempts})
        return Commit(replace(goal, id=name, idempotency_key=name), copied, brief)

    for start in range(0, count, _COPIES_A_COMMIT):
        with database.write() as connection:
            store(connection, as_rows([copy(number) for number in range(start, min(count, start + _COPIES_A_COMMIT))]))
    database.close()
