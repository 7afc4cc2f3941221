"""What the systems' modules share. Only the standard library, so that peers can live in their own environment."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from benchmarks.speed.workloads import Graph

Run = Callable[[list[Graph]], None]

CALLERS = 16
"""How many goals are being submitted at any moment, in every system."""


def at_once(start: Callable[[Graph], Any], graphs: list[Graph]) -> list[Any]:
    with ThreadPoolExecutor(CALLERS) as callers:
        return list(callers.map(start, graphs))


@dataclass(frozen=True)
class Servers:
    postgres: str
    redis: str
    folder: str
    temporal: str
    """The path of the `temporal` program."""
    is_many: bool = False


@contextmanager
def process(*command: str, **variables: str) -> Iterator[None]:
    child = subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.DEVNULL)
    try:
        yield
    finally:
        child.kill()
        child.wait()


@contextmanager
def module_process(module: str, *arguments: object, **variables: str) -> Iterator[None]:
    with process(sys.executable, "-m", module, *map(str, arguments), **variables):
        yield


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_for_port(port: int) -> None:
    for _ in range(1_200):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    raise TimeoutError(f"nothing listens on port {port}")
