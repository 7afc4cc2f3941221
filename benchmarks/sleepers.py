"""What sleeping goals and schedules cost, and how late they wake: python -m benchmarks.sleepers. Linux only."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import psutil

from benchmarks.idle import cpu_seconds
from tests.servers import Postgres
from tests.support import Service, eventually

_SAMPLE = 200
_SETTLE_SECONDS = 5


def sleeping(**wait: object) -> dict[str, object]:
    return {"tasks": [{"id": "sleep", "wait": wait}]}


def idle_share(service: Service, postgres: Postgres, seconds: float) -> float:
    """Of a core, for `serve` and the database's sessions."""
    time.sleep(_SETTLE_SECONDS)
    server = psutil.Process(int((postgres.folder / "data/postmaster.pid").read_text().split()[0]))
    sessions = [each for each in server.children() if "127.0.0.1" in " ".join(each.cmdline())]
    before = {each: cpu_seconds(each) for each in (psutil.Process(service.pid("serve")), *sessions)}
    time.sleep(seconds)
    return sum(max(0.0, cpu_seconds(each) - used) for each, used in before.items()) / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--goals", type=int, default=10_000)
    parser.add_argument("--schedules", type=int, default=1_000)
    parser.add_argument("--idle-seconds", type=float, default=30)
    options = parser.parse_args()
    with Postgres(fsync=True) as postgres, Service(roles=[], database_url=postgres.new_database()) as service:
        service.check_state = lambda: None
        client, pool = service.client, ThreadPoolExecutor(16)
        empty = idle_share(service, postgres, options.idle_seconds)
        list(pool.map(lambda _: client.submit(plan=sleeping(seconds=86_400)), range(options.goals)))
        daily = {"every_seconds": 86_400, "plan": sleeping(seconds=0)}
        list(pool.map(lambda number: client.save_schedule(f"daily{number}", **daily), range(options.schedules - 1)))
        full = idle_share(service, postgres, options.idle_seconds)
        print(f"idle: {empty:.2%} of a core with nothing, {full:.2%} with them; {full / empty:.2f} times", flush=True)

        due = datetime.fromtimestamp(time.time() + 15, UTC)
        goals = list(pool.map(lambda _: client.submit(plan=sleeping(until=due.isoformat())), range(_SAMPLE)))
        time.sleep(max(0.0, due.timestamp() - time.time()) + 3)
        late = [(goal.wait().ended_at - due).total_seconds() for goal in goals]
        print(f"{_SAMPLE} more goals, due at one moment, woke {min(late):.2f} to {max(late):.2f} s late")
        client.save_schedule("often", every_seconds=2, overlap="allow", plan=sleeping(seconds=0))
        runs = eventually(lambda: len(runs := client.schedule("often").runs) >= 10 and runs)
        late = [(client.get(run.goal).created_at - run.at).total_seconds() for run in runs]
        print(f"{len(runs)} ticks made their goals {min(late):.2f} to {max(late):.2f} s late")


if __name__ == "__main__":
    main()
