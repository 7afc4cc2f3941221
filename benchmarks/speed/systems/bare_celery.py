"""The floor: Celery messages and nothing else. It runs only the chain and the fan."""

from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.speed.celery_worker import hop, redis, worker
from benchmarks.speed.processes import Run, Servers
from benchmarks.speed.workloads import Graph, layers


def run(graphs: list[Graph]) -> None:
    [graph] = graphs
    width = len(layers(graph)[0])
    for _ in range(width):
        hop.delay(len(graph) if width == 1 else 1)
    while width:
        popped = redis().blmpop(0, 1, "ended", direction="LEFT", count=width)
        width -= len(popped[1])


@contextmanager
def running(servers: Servers, slots: int) -> Iterator[Run]:
    with worker(servers.redis, slots):
        yield run
