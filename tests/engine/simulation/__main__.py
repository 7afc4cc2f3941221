"""Run many seeds: `python -m tests.engine.simulation --seeds 5000`. `--first N --seeds 1` tells the story of one."""

import argparse
import os
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from goalgraph_shared.process.logs import configure_logs
from tests.engine.simulation.world import World, open_store

_SEEDS_BETWEEN_NOTES = 250


def run_seeds(seeds, tells_story):
    configure_logs("error")
    counts = Counter()
    failed = 0
    with tempfile.TemporaryDirectory(prefix="goalgraph-simulation-") as folder:
        database = open_store(f"sqlite:///{folder}/simulation.db")
        for done, seed in enumerate(seeds, 1):
            world = World(database, seed)
            try:
                counts += world.run()
            except Exception as error:
                failed += 1
                print(f"seed {seed}: {traceback.format_exc() if tells_story else repr(error)}", flush=True)
            if tells_story:
                print(*world.story(), sep="\n")
            if done % _SEEDS_BETWEEN_NOTES == 0:
                print(f"{failed} of {done:,} seeds have failed so far", file=sys.stderr)
        database.close()
    return counts, failed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5_000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    processes = min(options.processes, options.seeds)
    started = time.monotonic()
    with ProcessPoolExecutor(processes) as pool:
        shares = [seeds[number::processes] for number in range(processes)]
        outcomes = list(pool.map(run_seeds, shares, [len(seeds) == 1] * processes))
    counts = sum((counted for counted, _ in outcomes), Counter())
    failed = sum(failures for _, failures in outcomes)
    if len(seeds) > 1:
        print(", ".join(f"{name}: {count:,}" for name, count in sorted(counts.items())))
    print(f"{failed} of {len(seeds):,} seeds failed, in {time.monotonic() - started:.0f} s")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
