"""The rows in which goalgraph runs beside its peers."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace

from benchmarks.speed import workloads
from benchmarks.speed.driver import Cost, Job, run_job
from benchmarks.speed.processes import Servers
from benchmarks.speed.tables import print_cpu, print_table
from benchmarks.speed.workloads import Graph

OURS = ["goalgraph", "goalgraph_sqlite"]
PEERS = ["temporal", "dbos", "celery_canvas", "langgraph", "bare_celery"]
WORKS = ["chain", "fan", "many", "ragged"]
_SLOTS = 32

Costs = dict[str, dict[str, Cost]]
"""By work, then by system."""


def compare(options: Namespace, new_servers: Callable[[], Servers]) -> None:
    hops, width, goals, side = (5, 10, 3, 2) if options.tiny else (100, 1_000, 200, 10)
    ragged = workloads.ragged(side)
    all_works = {
        "chain": [workloads.chain(hops)],
        "fan": [workloads.fan(width)],
        "many": [workloads.diamond()] * goals,
        "ragged": [ragged],
    }
    warm_ups = [[workloads.chain(min(hops, 20))], [workloads.fan(min(width, 100))]]
    costs: Costs = {}

    def measure(
        system: str, works: dict[str, list[Graph]], slots: int = _SLOTS, repeats: int = options.repeats
    ) -> None:
        servers = replace(new_servers(), is_many=list(works) == ["many"])
        for name, cost in run_job(Job(system, servers, slots, warm_ups, works, repeats), options.peers_python).items():
            costs.setdefault(name, {})[system] = cost

    for system in options.systems if "peers" in options.parts else ():
        works = {name: all_works[name] for name in options.works if system != "bare_celery" or name in ("chain", "fan")}
        if system == "temporal" and "many" in works:
            measure(system, {"many": works.pop("many")})
        if works:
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
    rows = []
    for work, by_system in costs.items():
        title, show = units.get(
            work, (f"{work}, over the ideal schedule", lambda total: f"{total / ideal_seconds:.3f}")
        )
        rows.append([title, *(show(by_system[each].seconds) if each in by_system else "" for each in options.systems)])
    print_table(["Work", *options.systems], rows)
    for work, unit, count in (("chain", "hop", hops), ("fan", "task of the fan", width + 1), ("many", "goal", goals)):
        if work in costs:
            print_cpu(f"CPU a {unit}, ms", {system: (cost, count) for system, cost in costs[work].items()})
    _print_ratios(costs)


def _print_ratios(costs: Costs) -> None:
    for work in ("chain", "fan", "many"):
        taken = {system: cost.seconds for system, cost in costs.get(work, {}).items()}
        for title, others in (
            ("the better of Temporal and DBOS", ("temporal", "dbos")),
            ("bare Celery", ("bare_celery",)),
        ):
            if all(each in taken for each in others):
                best = min(taken[each] for each in others)
                ratios = ", ".join(f"{each} {best / taken[each]:.2f}" for each in OURS if each in taken)
                print(f"{work}, speed as a multiple of {title}: {ratios}")
