"""Celery with its defaults, on threads, for the canvas and for the floor."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from celery import Celery
from redis import Redis

from benchmarks.speed.processes import module_process

app = Celery("bench")
app.conf.broker_transport_options = {"ack_emulation": False}


@cache
def redis() -> Redis:
    return Redis.from_url(app.conf.broker_url, socket_timeout=120)


@app.task(name="sleep")
def sleep(seconds: float) -> None:
    time.sleep(seconds)


@app.task(name="hop", ignore_result=True)
def hop(left: int) -> None:
    if left > 1:
        hop.delay(left - 1)
    else:
        redis().rpush("ended", 1)


def connect(url: str) -> None:
    app.conf.update(broker_url=url, result_backend=url)


@contextmanager
def worker(url: str, slots: int) -> Iterator[None]:
    connect(url)
    with module_process(__name__, url, slots):
        yield


if __name__ == "__main__":
    os.environ["C_FORCE_ROOT"] = "1"
    connect(sys.argv[1])
    app.worker_main(
        ["-q", "worker", "-P", "threads", "-c", sys.argv[2], "--without-mingle", "--without-gossip", "-l", "ERROR"]
    )
