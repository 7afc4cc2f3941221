"""One tenant sends every kind of costly input, while another runs small goals: python -m benchmarks.containment

`serve` is killed if it passes the cap on its memory, with the processes that it starts. The exit code is 1 if that
happens, if a small goal fails or a costly one ends wrongly, or if the small goals' p99 passes its bound.
"""

import argparse
import json
import os
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from multiprocessing import Pipe, get_context
from multiprocessing.connection import Connection
from typing import Any

import httpx2
import psutil
from sqlalchemy import text

from goalgraph import Client, GoalNotSucceeded, InvalidInput
from goalgraph.testing import finish
from goalgraph_orchestrator.store.database import Database
from goalgraph_shared.contracts.roles import Role
from tests.servers import Postgres
from tests.support import Service, agent_task, eventually, tool_task

CAP_BYTES = 1_000_000_000
MAX_SLOWDOWN = 5
_TOOLS = ["same", "text", "length", "read_file", "write_file"]
_PATTERN = {"type": "string", "pattern": r"^(\w+\s?)+$"}
_SMALL = {"tasks": [tool_task("a", "same", args={"value": 1}), tool_task("b", "same", args={"value": "${a}"})]}
_PAUSE_SECONDS = 0.1
_PATIENCE_SECONDS = 3_600


def same(name: str, value: Any = None, **fields: Any) -> dict[str, Any]:
    return tool_task(name, "same", args={"value": value}, **fields)


class Costly:
    """Each public method sends one kind of input, and says whether it ended as it should."""

    def __init__(self, service: Service, key: str, scale: float) -> None:
        self._service, self._client, self._http = service, Client(service.url, key), service.http(key)
        self._http.timeout, self._scale = _PATIENCE_SECONDS, scale

    def backtracking_pattern(self) -> bool:
        word = "a" * 40 + "!"
        with suppress(InvalidInput):
            self._client.submit(plan={**_SMALL, "inputs": {"word": _PATTERN}}, inputs={"word": word})
            return False
        return self._run(same("a", word, output_schema=_PATTERN)).state == "failed"

    def glob_of_many_wildcards(self) -> bool:
        task = tool_task("a", "read_file", args={"path": "a" * 200}, reads=["*a*a*a*a*a*a*a*a*a*a*b"])
        return self._run(task, files={"a" * 200: "text"}).state == "failed"

    def cubic_expression(self) -> bool:
        guarded = same("guarded", when="n.all(a, n.all(b, n.all(c, a+b+c>=0)))")
        return "limit of" in self._run(same("n", list(range(2_000))), guarded).reason.message

    def many_references(self) -> bool:
        goal = self._run(tool_task("a", "text", args={"size": 10**6}), result=["${a}"] * 2_000)
        return "limits.output_bytes" in goal.reason.message

    def large_outputs_that_nothing_reads(self) -> bool:
        each = tool_task("each", "text", args={"size": 100_000, "seed": "${item}"}, for_each="${n}")
        return self._run(self._numbers(10_000), each).state == "succeeded"

    def deep_body(self) -> bool:
        zeros = b"[" * 58 + b"0," * self._sized(6_000_000) + b"0" + b"]" * 58
        body = b'{"plan":%b,"inputs":{"zeros":%b}}' % (json.dumps({**_SMALL, "inputs": {"zeros": {}}}).encode(), zeros)
        return self._http.post("/v1/goals", content=body).status_code == 201

    def reading_large_outputs(self) -> bool:
        size = self._sized(50_000_000)
        tasks = [tool_task(f"t{n}", "text", args={"size": size, "seed": n}, needs=[f"t{n - 1}"][:n]) for n in range(6)]
        goal = self._run(*tasks, result="${t0}")
        return self._download(f"/v1/goals/{goal.id}") > size and self._download(f"/v1/goals/{goal.id}/tasks") > 6 * size

    def six_exports_of_a_large_file(self) -> bool:
        (folder := self._service.folder / "large").mkdir()
        with (folder / "zeros").open("wb") as file:
            os.truncate(file.fileno(), self._sized(10**9))
        goal = self._run(same("a"), files=folder)
        with ThreadPoolExecutor(6) as pool:
            return all(pool.map(self._download, [f"/v1/goals/{goal.id}/export"] * 6))

    def large_arguments_for_each(self) -> bool:
        each = tool_task("each", "length", args={"value": "x" * 50_000}, for_each="${n}")
        return self._run(self._numbers(10_000), each, result="${each[0]}").result == 50_000

    def huge_plan(self) -> bool:
        goal = self._client.submit(plan={"tasks": [same(f"t{n}") for n in range(self._sized(50_000))]})
        eventually(
            lambda: self._client.get(goal.id).progress.get("succeeded", 0) > self._sized(1_000), _PATIENCE_SECONDS
        )
        return self._client.cancel(goal.id).state == "cancelled"

    def quotes_after_for_each(self) -> bool:
        names = [f"{number}.txt" for number in range(self._sized(2_000))]
        self._service.model.on_task("Quote", finish("done", sources=[{"source": names[0], "quote": names[0]}]))
        reading = tool_task("read", "read_file", args={"path": "${item}"}, for_each="${names}")
        quoting = agent_task("quote", "Quote", needs=["read"], reads=[], checks=[{"quotes": True}])
        return (
            self._run(same("names", names), reading, quoting, files={name: name for name in names}).state == "succeeded"
        )

    def alternating_diff(self) -> bool:
        old, new = ("".join(f"{n}{mark * (n % 2)}\n" for n in range(19_000)) for mark in ("", "!"))
        goal = self._run(
            tool_task("a", "write_file", args={"path": "a", "content": new}, writes=["a"]), files={"a": old}
        )
        return self._download(f"/v1/goals/{goal.id}/diff") > len(old)

    def unreadable_goal(self) -> bool:
        goal = self._client.submit(plan={"tasks": [{"id": "w", "wait": {"seconds": 2}}, same("a", needs=["w"])]})
        with closing(Database(self._service.deployment.settings.database)) as database, database.write() as connection:
            for change in (
                "goals SET version = version + 1 WHERE id",
                "tasks SET body = '?', version = 999 WHERE goal_id",
            ):
                connection.execute(text(f"UPDATE {change} = :goal"), {"goal": goal.id})
        is_set_aside = "set aside" in self._settle(goal).reason.message
        self._client.delete(goal.id)
        return is_set_aside

    def _sized(self, amount: int) -> int:
        return max(2, round(amount * self._scale))

    def _numbers(self, count: int) -> dict[str, Any]:
        return same("n", list(range(self._sized(count))))

    def _run(self, *tasks: dict[str, Any], result: Any = None, **options: Any) -> Any:
        return self._settle(self._client.submit(plan={"tasks": list(tasks), "result": result}, **options))

    def _settle(self, goal: Any) -> Any:
        try:
            return goal.wait(_PATIENCE_SECONDS)
        except GoalNotSucceeded as error:
            return error.goal

    def _download(self, path: str) -> int:
        with self._http.stream("GET", path) as reply:
            return sum(map(len, reply.raise_for_status().iter_bytes()))


def run_small_goals(url: str, key: str, pipe: Connection) -> None:
    """One after another, between two messages. In a process of its own, or the costly client would slow it."""
    with Client(url, key) as client, httpx2.Client(base_url=url, trust_env=False) as http:
        pipe.send("ready")
        while pipe.recv():
            seconds, failures, unready = [], 0, 0
            while not (seconds and pipe.poll(_PAUSE_SECONDS)):
                started = time.perf_counter()
                try:
                    client.submit(plan=_SMALL).wait(_PATIENCE_SECONDS)
                except GoalNotSucceeded:
                    failures += 1
                seconds.append(time.perf_counter() - started)
                unready += http.get("/readyz").status_code != 200
            pipe.recv()
            pipe.send((seconds, failures, unready))


class Bystander:
    """Has small goals run, and watches `serve`."""

    def __init__(self, service: Service) -> None:
        self._serve, self.failures, self.unready = psutil.Process(service.pid("serve")), 0, 0
        self._pipe, theirs = Pipe()
        arguments = (service.url, service.api_key, theirs)
        get_context("spawn").Process(target=run_small_goals, args=arguments, daemon=True).start()
        theirs.close()
        self._pipe.recv()

    def close(self) -> None:
        self._pipe.send(None)

    def during(self, work: Callable[[], Any]) -> tuple[Any, list[float], int]:
        """What the work gives, the seconds of each small goal, and the most memory that `serve` held."""
        done = threading.Event()
        self._pipe.send("start")
        with ThreadPoolExecutor(1) as pool:
            peak = pool.submit(max, self._memory(done))
            try:
                outcome = work()
            finally:
                done.set()
                self._pipe.send("stop")
        seconds, failures, unready = self._pipe.recv()
        self.failures, self.unready = self.failures + failures, self.unready + unready
        return outcome, seconds, peak.result()

    def _memory(self, done: threading.Event) -> Iterator[int]:
        while True:
            held = self._serve.memory_info().rss
            with suppress(psutil.NoSuchProcess):
                held += sum(each.memory_info().rss for each in self._serve.children())
            if held > CAP_BYTES:
                self._serve.kill()
                raise SystemExit(f"serve held {held:,} bytes, which is over the cap")
            yield held
            if done.wait(0.05):
                return


def p99(seconds: list[float]) -> float:
    return statistics.quantiles(seconds * 2, n=100, method="inclusive")[-1]


def main() -> int:
    kinds = [name for name in vars(Costly) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--scale", type=float, default=1.0, help="of the sizes")
    parser.add_argument("--quiet-seconds", type=float, default=20, help="before, and again after")
    parser.add_argument("--slots", type=int, default=Role().concurrency, help="of the worker that both tenants share")
    parser.add_argument("--sqlite", action="store_true")
    options = parser.parse_args()
    with ExitStack() as exits:
        url = "" if options.sqlite else exits.enter_context(Postgres(fsync=True)).new_database()
        tables = {"roles": {"tester": {"tools": _TOOLS, "concurrency": options.slots}}, "tenants": {"costly": {}}}
        environment = {f"GOALGRAPH_{name.upper()}": json.dumps(table) for name, table in tables.items()}
        settings = {"database_url": url, "tool_modules": ["benchmarks.containment_tools"]}
        service = exits.enter_context(Service(None, roles=["tester"], environment=environment, **settings))
        service.check_state = lambda: None  # Reading every task back would take longer than the run.
        costly = Costly(
            service,
            service.client.create_key("costly", tenant="costly", scopes=["read", "submit", "admin"]).key,
            options.scale,
        )
        bystander, loud, wrong = exits.enter_context(closing(Bystander(service))), [], 0
        service.model.on_task("Warm up", "done")  # The worker imports the model code once.
        service.run(agent_task("a", "Warm up"))
        quiet = bystander.during(lambda: time.sleep(options.quiet_seconds))[1]
        print(
            "| Input | Ended as it should | Seconds | Small goals: median, ms | Slowest | `serve`, MB |\n"
            + "| --- " * 6
            + "|"
        )
        for kind in options.only:
            started = time.perf_counter()
            is_right, seconds, peak = bystander.during(getattr(costly, kind))
            loud, wrong = loud + seconds, wrong + (not is_right)
            cells = (kind.replace("_", " "), "yes" if is_right else "NO", f"{time.perf_counter() - started:.0f}")
            figures = (statistics.median(seconds) * 1_000, max(seconds) * 1_000, peak / 1e6)
            print(f"| {' | '.join([*cells, *(f'{each:.0f}' for each in figures)])} |", flush=True)
        quiet += bystander.during(lambda: time.sleep(options.quiet_seconds))[1]
    slowdown = p99(loud) / p99(quiet)
    print(f"{len(loud):,} small goals, of which {bystander.failures} failed; /readyz failed {bystander.unready} times")
    print(f"p99: {p99(quiet) * 1_000:.0f} ms when quiet, {p99(loud) * 1_000:.0f} ms beside these; {slowdown:.1f} times")
    return int(
        bool(wrong or bystander.failures or bystander.unready or (slowdown > MAX_SLOWDOWN and options.scale == 1))
    )


if __name__ == "__main__":
    sys.exit(main())
