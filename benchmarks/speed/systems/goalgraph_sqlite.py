"""goalgraph on its embedded database."""

from contextlib import AbstractContextManager
from dataclasses import replace

from benchmarks.speed.processes import Run, Servers
from benchmarks.speed.systems import goalgraph


def running(servers: Servers, slots: int) -> AbstractContextManager[Run]:
    return goalgraph.running(replace(servers, postgres=""), slots)
