"""Runs goalgraph and its peers in turn on the same work, and prints the figures with their ratios."""

import argparse
import sys
import tempfile
from pathlib import Path

from redis import Redis

from benchmarks.speed.agents import measure_agents
from benchmarks.speed.commands import measure_commands
from benchmarks.speed.growth import measure_growth
from benchmarks.speed.peers import OURS, PEERS, WORKS, compare
from benchmarks.speed.processes import Servers, free_port, process, wait_for_port
from tests.servers import Postgres

PARTS = ["peers", "growth", "agents", "commands"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--systems", nargs="+", choices=OURS + PEERS, default=OURS + PEERS)
    parser.add_argument("--works", nargs="+", choices=WORKS, default=WORKS, help="the rows of the part `peers`")
    parser.add_argument("--workflows", nargs="*", type=Path, default=[], help="recorded workflows, as JSON files")
    parser.add_argument("--workflow-seconds", type=float, default=10, help="scale each to take this long ideally")
    parser.add_argument("--agents", type=int, default=1_000, help="agent tasks at once")
    parser.add_argument("--agent-calls", type=int, default=5, help="model calls in each agent task")
    parser.add_argument("--peers-python", default=sys.executable, help="a Python with benchmarks/speed/peers.txt")
    parser.add_argument("--temporal", default="temporal", help="Temporal's command-line program")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--tiny", action="store_true", help="only show that the benchmarks work")
    options = parser.parse_args()
    port = free_port()
    redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with Postgres(fsync=True) as postgres, process(*redis) as redis_pid, tempfile.TemporaryDirectory() as folder:
        wait_for_port(port)
        pids = {"PostgreSQL": int((postgres.folder / "data/postmaster.pid").read_text().split()[0]), "Redis": redis_pid}

        def new_servers() -> Servers:
            Redis(port=port).flushall()
            return Servers(postgres.new_database(), f"redis://127.0.0.1:{port}/0", folder, options.temporal, pids)

        if "peers" in options.parts or options.workflows:
            compare(options, new_servers)
        if "growth" in options.parts:
            measure_growth(options, new_servers)
        if "agents" in options.parts:
            measure_agents(options, new_servers)
    if "commands" in options.parts:
        measure_commands(options)


if __name__ == "__main__":
    main()
