"""The rows in which goalgraph runs beside its peers."""

import json
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict, replace

from benchmarks.speed import workloads
from benchmarks.speed.processes import Servers
from benchmarks.speed.workloads import Graph

OURS = ["goalgraph", "goalgraph_sqlite"]
PEERS = ["temporal", "dbos", "celery_canvas", "langgraph", "bare_celery"]
_SLOTS = 32

Seconds = dict[str, dict[str, float]]
"""By work, then by system."""


def compare(options: Namespace, new_servers: Callable[[], Servers]) -> None:
    hops, width, goals, side = (5, 10, 3, 2) if options.tiny else (100, 1_000, 200, 10)
    ragged = workloads.ragged(side)
    seconds: Seconds = {}

    def measure(
        system: str, works: dict[str, list[Graph]], slots: int = _SLOTS, repeats: int = options.repeats
    ) -> None:
        job = {
            "system": system,
            "servers": asdict(replace(new_servers(), is_many=list(works) == ["many"])),
            "slots": slots,
            "warm_up": 2 if options.tiny else 20,
            "works": {name: (graphs, repeats) for name, graphs in works.items()},
        }
        python = sys.executable if system in OURS else options.peers_python
        command = [python, "-m", "benchmarks.speed.driver"]
        done = subprocess.run(command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True)
        for name, median in json.loads(done.stdout.splitlines()[-1]).items():
            seconds.setdefault(name, {})[system] = median
            print(f"{system}, {name}: {median:.3f} s", file=sys.stderr)

    for system in options.systems if "peers" in options.parts else ():
        works = {"chain": [workloads.chain(hops)], "fan": [workloads.fan(width)]}
        if system != "bare_celery":
            works |= {"ragged": [ragged], "many": [workloads.diamond()] * goals}
        if system == "temporal":
            measure(system, {"many": works.pop("many")})
        measure(system, works)
    ideal_seconds = 0.2 if options.tiny else options.workflow_seconds
    for path in options.workflows:
        graph, slots = workloads.recorded(path, ideal_seconds)
        for system in (each for each in options.systems if each != "bare_celery"):
            measure(system, {path.stem: [graph]}, slots, repeats=1)

    units: dict[str, tuple[str, Callable[[float], str]]] = {
        "chain": ("Chain, ms a hop", lambda total: f"{total * 1_000 / hops:.1f}"),
        "fan": ("Fan, tasks/s", lambda total: f"{(width + 1) / total:,.0f}"),
        "many": ("Small goals, goals/s", lambda total: f"{goals / total:.0f}"),
        "ragged": ("Ragged, over the critical path", lambda total: f"{total / workloads.critical_path(ragged):.3f}"),
    }
    print(f"| Work | {' | '.join(options.systems)} |\n|{' --- |' * (len(options.systems) + 1)}")
    for work, by_system in seconds.items():
        title, show = units.get(
            work, (f"{work}, over the ideal schedule", lambda total: f"{total / ideal_seconds:.3f}")
        )
        cells = (show(by_system[each]) if each in by_system else "" for each in options.systems)
        print(f"| {title} | {' | '.join(cells)} |")
    _print_ratios(seconds)


def _print_ratios(seconds: Seconds) -> None:
    for work in ("chain", "fan", "many"):
        taken = seconds.get(work, {})
        for title, others in (
            ("the better of Temporal and DBOS", ("temporal", "dbos")),
            ("bare Celery", ("bare_celery",)),
        ):
            if all(each in taken for each in others):
                best = min(taken[each] for each in others)
                ratios = ", ".join(f"{each} {best / taken[each]:.2f}" for each in OURS if each in taken)
                print(f"{work}, speed as a multiple of {title}: {ratios}")
