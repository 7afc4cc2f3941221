"""Runs recorded workflow graphs as plans, and checks that each task ran once and after all that it needs."""

import argparse
from pathlib import Path

from benchmarks.speed.systems.goalgraph import as_plan, stack
from benchmarks.speed.workloads import recorded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="JSON files, each with `tasks` of `id`, `needs` and `seconds`")
    with stack("", "", 64) as service:
        for path in sorted(parser.parse_args().folder.glob("*.json")):
            graph, _ = recorded(path, ideal_seconds=0.5)
            events = service.client.events(service.client.submit(plan=as_plan(graph)).wait().id)
            starts = [event for event in events if event.type == "task.running"]
            ended = {event.task: event.id for event in events if event.type == "task.succeeded"}
            needs = {name: needed for name, needed, _ in graph}
            if sorted(str(event.task) for event in starts) != sorted(needs):
                raise SystemExit(f"{path.name}: a task did not run exactly once")
            if any(ended[need] > event.id for event in starts for need in needs[str(event.task)]):
                raise SystemExit(f"{path.name}: a task started before one that it needs had ended")
            print(f"{path.stem}: {len(graph):,} tasks, each once and in order")


if __name__ == "__main__":
    main()
