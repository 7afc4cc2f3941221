"""Throughput on tasks that only wait, as one role's pool grows: `python -m benchmarks.scaling`.

Each run is one goal with the same number of tasks for every slot, so perfect scaling takes the same time at every
size. The time is the client's, from submitting to the result.
"""

import argparse
import statistics
import time

from tests.support import Service, eventually, tool_task


def throughput(service: Service, tasks: int, wait_seconds: float) -> float:
    plan = [tool_task(f"t{number}", "nap", args={"seconds": wait_seconds}) for number in range(tasks)]
    started = time.perf_counter()
    service.submit(*plan).wait()
    return tasks / (time.perf_counter() - started)


def grow(service: Service, processes: int, slots: int) -> None:
    for name in (f"tester.{number + 1}" for number in range(processes)):
        if name not in service.supervisor.children:
            service.deployment.start_worker(name, ["tester"], "--concurrency", str(slots))
    eventually(lambda: any(each.workers == processes for each in service.client.queues()), 300)
    throughput(service, 2 * processes * slots, 0.5)  # Every process has connected, and has run a task.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, nargs="+", default=[1, 2, 4, 8])
    parser.add_argument("--slots", type=int, default=8, help="of each process")
    parser.add_argument("--wait-seconds", type=float, default=1.0, help="of each task")
    parser.add_argument("--tasks-a-slot", type=int, default=8)
    parser.add_argument("--repeats", type=int, default=3, help="the median is shown")
    parser.add_argument("--database-url", default="", help="default: a new SQLite file")
    options = parser.parse_args()
    print("processes  slots  tasks/s  of linear  of the slots' limit")
    with Service(roles=[], database_url=options.database_url) as service:
        first_rate_a_process = None
        for processes in sorted(options.processes):
            grow(service, processes, options.slots)
            slots = processes * options.slots
            rate = statistics.median(
                throughput(service, slots * options.tasks_a_slot, options.wait_seconds) for _ in range(options.repeats)
            )
            first_rate_a_process = first_rate_a_process or rate / processes
            of_linear, of_limit = rate / processes / first_rate_a_process, rate * options.wait_seconds / slots
            print(f"{processes:9}  {slots:5}  {rate:7.1f}  {of_linear:9.0%}  {of_limit:19.0%}", flush=True)


if __name__ == "__main__":
    main()
