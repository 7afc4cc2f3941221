"""How long the commands take to start."""

import os
import statistics
import subprocess
import tempfile
import time
from argparse import Namespace
from pathlib import Path

from goalgraph.local.deployment import command

_ONE_TASK = "tasks: [{id: a, role: analyst, tool: calculate, args: {expression: 1 + 1}}]"


def measure_commands(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        variables = {name: value for name, value in os.environ.items() if not name.startswith("GOALGRAPH_")}
        variables["GOALGRAPH_HOME"] = f"{folder}/home"
        Path(folder, "plan.yaml").write_text(_ONE_TASK)

        def run(*arguments: str) -> str:
            return subprocess.run(
                command(*arguments), env=variables, cwd=folder, capture_output=True, text=True, check=True
            ).stdout

        def time_command(title: str, *arguments: str) -> None:
            seconds = []
            for _ in range(options.repeats):
                started = time.perf_counter()
                run(*arguments)
                seconds.append(time.perf_counter() - started)
            print(f"{title}: {statistics.median(seconds):.2f} s")

        time_command("goalgraph --help", "--help")
        time_command("a cold run of one task", "run", "--plan", "plan.yaml")
        up = command("up", "--port", "0", "--no-flower")
        with subprocess.Popen(
            up, env=variables, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as service:
            try:
                next(line for line in service.stdout or () if line.startswith("Ready"))
                time_command("goalgraph status", "status", run("submit", "--plan", "plan.yaml").strip())
            finally:
                service.terminate()
