"""Times one system in a process of its own. Reads a job as JSON, and prints the median seconds of each work."""

import importlib
import json
import statistics
import sys
import time

from benchmarks.speed.processes import Servers
from benchmarks.speed.workloads import chain, fan


def main() -> None:
    job = json.load(sys.stdin)
    system = importlib.import_module(f"benchmarks.speed.systems.{job['system']}")
    medians = {}
    with system.running(Servers(**job["servers"]), job["slots"]) as run:
        run([chain(job["warm_up"])])
        run([fan(job["warm_up"] * 5)])
        for name, (graphs, repeats) in job["works"].items():
            seconds = []
            for _ in range(repeats):
                started = time.perf_counter()
                run(graphs)
                seconds.append(time.perf_counter() - started)
            medians[name] = statistics.median(seconds)
    print(json.dumps(medians), flush=True)


if __name__ == "__main__":
    main()
