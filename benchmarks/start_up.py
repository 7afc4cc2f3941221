"""The CPU time of `status`, and of a cold `run` of one task with all its processes, against another checkout.

python -m benchmarks.start_up OTHER_CHECKOUT [--repeats 9]
"""

import argparse
import os
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from goalgraph.local.deployment import command
from goalgraph.testing import Stack

ONE_TASK = "tasks: [{id: a, role: analyst, tool: calculate, args: {expression: 1 + 1}}]"


def cpu_seconds(checkout: Path, variables: dict[str, str], *arguments: str) -> float:
    path = os.pathsep.join(str(checkout / each) for each in ("client", "orchestrator", "workers", "shared"))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "plan.yaml").write_text(ONE_TASK)
        variables = {**os.environ, "PYTHONPATH": path, "GOALGRAPH_HOME": f"{folder}/home", **variables}
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command(*arguments), env=variables, cwd=folder, capture_output=True, check=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--repeats", type=int, default=9)
    given = parser.parse_args()

    def compare(title: str, measure: Callable[[Path], float]) -> None:
        pairs = [(measure(Path(__file__).parents[1]), measure(given.other.resolve())) for _ in range(given.repeats)]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        print(f"{title}: {ours:.2f} s of CPU, {ours / theirs:.2f} times the other's {theirs:.2f} s", flush=True)

    with Stack(roles=[]) as stack:
        goal = stack.client.submit("Add up", role="analyst")
        address = {"GOALGRAPH_URL": stack.url, "GOALGRAPH_API_KEY": stack.api_key}
        compare("status", lambda checkout: cpu_seconds(checkout, address, "status", goal.id))
    compare("a cold run", lambda checkout: cpu_seconds(checkout, {}, "run", "--plan", "plan.yaml"))


if __name__ == "__main__":
    main()
