"""What a turn of a loop costs, however many came before it: `python -m benchmarks.loops`.

Each run is one goal with one tool task that is repeated until a CEL condition holds. The time is the client's, from
submitting to the result. The processor time is that of `serve`, which other work on the machine disturbs less.
"""

import argparse
import time

import psutil

from tests.support import Service, tool_task


def run_loop(service: Service, turns: int) -> tuple[float, float]:
    """Return the seconds that the loop took, and those that `serve` spent on it."""
    serve = psutil.Process(service.supervisor.children["serve"].process.pid)
    repeat = {"start": "", "until": f"size(output) == {turns}", "max": turns}
    loop = tool_task("loop", args={"value": "${previous}."}, repeat=repeat)
    started = time.perf_counter()
    spent_before = sum(serve.cpu_times()[:2])
    service.submit(loop).wait()
    return time.perf_counter() - started, sum(serve.cpu_times()[:2]) - spent_before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, nargs=2, default=[100, 1_000])
    few, many = parser.parse_args().turns
    with Service(roles=["tester"]) as service:
        run_loop(service, 10)  # Every process has connected, and has run a turn.
        runs = {turns: run_loop(service, turns) for turns in (few, many)}
    for turns, (seconds, spent) in runs.items():
        print(f"{turns:,} turns: {seconds:.1f} s, and {spent:.2f} s of processor time in serve")
    time_ratio = runs[many][0] / runs[few][0]
    processor_ratio = runs[many][1] / runs[few][1]
    print(f"Ratios: {many / few:g} in turns, {time_ratio:.1f} in time, {processor_ratio:.1f} in processor time")


if __name__ == "__main__":
    main()
