"""DBOS with queues: each task is enqueued, with 10 ms polling and a separate worker."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from dbos import DBOS

from benchmarks.speed.processes import Run, Servers, at_once, module_process, spare_the_collector
from benchmarks.speed.workloads import Frontier, Graph

POLL_SECONDS = 0.01


@DBOS.step(name="sleep")
def sleep(seconds: float) -> None:
    time.sleep(seconds)


@DBOS.workflow(name="run_graph")
def run_graph(graph: Graph) -> None:
    frontier, ready = Frontier(graph), Frontier(graph).first
    # Where tasks take no time, waiting for them in order is as good, and saves a durable step each.
    is_ragged = any(frontier.seconds.values())
    waiting = {}
    while ready or waiting:
        for name in ready:
            handle = DBOS.enqueue_workflow("tasks", sleep, frontier.seconds[name])
            waiting[handle.workflow_id] = (name, handle)
        if is_ragged:
            handle = DBOS.wait_first([each for _, each in waiting.values()], polling_interval_sec=POLL_SECONDS)
        else:
            handle = next(iter(waiting.values()))[1]
            handle.get_result(polling_interval_sec=POLL_SECONDS)
        ready = list(frontier.after(waiting.pop(handle.workflow_id)[0]))


def launch(postgres: str, name: str, queues: list[str]) -> None:
    DBOS(
        config={
            "name": "bench",
            "system_database_url": postgres,
            "application_version": "1",
            "executor_id": name,
            "log_level": "ERROR",
            "enable_otlp": False,
        }
    )
    DBOS.listen_queues(queues)
    DBOS.launch()


@contextmanager
def running(servers: Servers, slots: int) -> Iterator[Run]:
    launch(servers.postgres, "client", [])
    DBOS.register_queue("tasks", worker_concurrency=slots, polling_interval_sec=POLL_SECONDS)

    def run(graphs: list[Graph]) -> None:
        for handle in at_once(lambda graph: DBOS.start_workflow(run_graph, graph), graphs):
            handle.get_result(polling_interval_sec=POLL_SECONDS)

    with module_process(__name__, servers.postgres):
        yield run
    DBOS.destroy()


if __name__ == "__main__":
    launch(sys.argv[1], "worker", ["tasks"])
    spare_the_collector()
    threading.Event().wait()
