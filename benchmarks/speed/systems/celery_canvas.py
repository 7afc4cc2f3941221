"""Celery's chains and chords on Redis. They keep no durable state, and run a graph layer by layer."""

from collections.abc import Iterator
from contextlib import contextmanager

from celery import chain, group

from benchmarks.speed.celery_worker import sleep, worker
from benchmarks.speed.processes import Run, Servers
from benchmarks.speed.workloads import Frontier, Graph, layers


def run(graphs: list[Graph]) -> None:
    results = []
    for graph in graphs:
        seconds = Frontier(graph).seconds
        steps = [[sleep.si(seconds[name]) for name in layer] for layer in layers(graph)]
        if any(seconds.values()):
            # The canvas has no edges between single tasks of two groups.
            for step in steps:
                group(step)().get(interval=0.002)
        else:
            results.append(chain(step[0] if len(step) == 1 else group(step) for step in steps)())
    for result in results:
        result.get(interval=0.002)


@contextmanager
def running(servers: Servers, slots: int) -> Iterator[Run]:
    with worker(servers.redis, slots):
        yield run
