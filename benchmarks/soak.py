"""Run many goals with pruning on, and show whether memory and the store level off.

    python -m benchmarks.soak [--goals 10000] [--postgres] [--no-pruning]

Each goal uploads a file of its own, reads it and writes another, so it leaves rows and four blobs.
"""

import argparse
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from statistics import mean

import psutil
from sqlalchemy import text

from goalgraph_orchestrator.store.database import Database
from tests.servers import Postgres
from tests.support import Service, tool_task

SAMPLES = 20
CLIENTS = 16
KEPT_SECONDS = 20
MAX_GROWTH = 1.25
PLAN = {
    "tasks": [
        tool_task("read", "read_file", args={"path": "in.txt"}),
        tool_task("write", "write_file", args={"path": "out.txt", "content": "${read}!"}, writes=["out.txt"]),
    ],
    "result": "${read}",
}


def run_goal(service, number):
    content = f"goal {number} " * 100
    goal = service.client.submit(plan=PLAN, files={"in.txt": content}).wait()
    assert goal.result == content
    assert service.client.read_file(goal.id, "out.txt") == f"{content}!".encode()


def measure(service, database):
    def memory_mb(name):
        return psutil.Process(service.supervisor.children[name].process.pid).memory_info().rss / 1e6

    with database.read() as connection:
        goals = connection.scalar(text("SELECT count(*) FROM goals"))
        if database.is_sqlite:
            size = sum(path.stat().st_size for path in database.file.parent.glob(f"{database.file.name}*"))
        else:
            size = connection.scalar(text("SELECT pg_database_size(current_database())"))
    blobs = sum(1 for _ in (service.folder / "home/blobs").glob("*/*/*"))
    memory = {"serve_mb": memory_mb("serve"), "worker_mb": memory_mb("workers.1")}
    return {**memory, "database_mb": size / 1e6, "stored_goals": goals, "blobs": blobs}


def soak(service, goals):
    samples, step, started = [], goals // SAMPLES, time.monotonic()
    with closing(Database(service.deployment.settings.database)) as database, ThreadPoolExecutor(CLIENTS) as pool:
        for first in range(0, step * SAMPLES, step):
            list(pool.map(lambda number: run_goal(service, number), range(first, first + step)))
            samples.append(measure(service, database))
            row = {"goals": first + step, "seconds": time.monotonic() - started, **samples[-1]}
            print("  ".join(f"{name} {value:>6.0f}" for name, value in row.items()), flush=True)
    return samples


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--goals", type=int, default=10_000)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--no-pruning", action="store_true", help="to see what growth looks like")
    options = parser.parse_args()
    if options.goals < SAMPLES:
        parser.error(f"--goals must be at least {SAMPLES}")
    retention = {"days": KEPT_SECONDS / 86_400, "interval_seconds": 2, "blob_grace_seconds": KEPT_SECONDS}
    settings = {} if options.no_pruning else {"retention": json.dumps(retention)}
    with ExitStack() as exits:
        if options.postgres:
            settings["database_url"] = exits.enter_context(Postgres()).new_database()
        samples = soak(exits.enter_context(Service(roles=["tester"], log_level="warning", **settings)), options.goals)
    quarter = SAMPLES // 4
    growth = {
        name: mean(each[name] for each in samples[-quarter:])
        / mean(each[name] for each in samples[quarter : 2 * quarter])
        for name in samples[0]
    }
    print("last quarter over second quarter:", "  ".join(f"{name} {ratio:.2f}" for name, ratio in growth.items()))
    # The store holds the goals of the last seconds, so its size follows the speed of the machine.
    return int(
        max(growth["serve_mb"], growth["worker_mb"]) > MAX_GROWTH or samples[-1]["stored_goals"] > options.goals / 2
    )


if __name__ == "__main__":
    sys.exit(main())
