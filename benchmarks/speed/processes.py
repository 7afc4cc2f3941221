"""What the systems' modules share. Only the standard library, so that peers can live in their own environment."""

import gc
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from benchmarks.speed.workloads import Graph

Run = Callable[[list[Graph]], None]
RunAgents = Callable[[list[str]], None]

CALLERS = 16
"""How many goals are being submitted at any moment, in every system."""


def at_once(start: Callable[[Any], Any], goals: list[Any]) -> list[Any]:
    with ThreadPoolExecutor(CALLERS) as callers:
        return list(callers.map(start, goals))


def spare_the_collector() -> None:
    """As goalgraph does in its own processes."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)


@dataclass(frozen=True)
class Servers:
    postgres: str
    redis: str
    folder: str
    temporal: str
    """The path of the `temporal` program."""
    pids: dict[str, int]
    """Of the servers that all systems share, by name."""
    model: str = ""
    is_many: bool = False
    """Many goals run at once."""


@contextmanager
def process(*command: str, **variables: str) -> Iterator[int]:
    child = subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.DEVNULL)
    try:
        yield child.pid
    finally:
        child.kill()
        child.wait()


def module_process(module: str, *arguments: object, **variables: str) -> AbstractContextManager[int]:
    return process(sys.executable, "-m", module, *map(str, arguments), **variables)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_for_port(port: int) -> None:
    for _ in range(1_200):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    raise TimeoutError(f"nothing listens on port {port}")
