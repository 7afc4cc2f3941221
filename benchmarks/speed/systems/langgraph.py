"""LangGraph's functional API with its PostgreSQL saver and synchronous durability, in one process."""

import os
import queue
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.func import entrypoint, task
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from benchmarks.speed.processes import Run, Servers, at_once
from benchmarks.speed.workloads import Frontier, Graph

os.environ["LANGSMITH_TRACING"] = "false"


@task
def sleep(name: str, seconds: float) -> str:
    time.sleep(seconds)
    return name


def run_graph(graph: Graph) -> None:
    frontier, ended = Frontier(graph), queue.SimpleQueue()
    ready = frontier.first
    for _ in graph:
        for name in ready:
            sleep(name, frontier.seconds[name]).add_done_callback(ended.put)
        ready = list(frontier.after(ended.get().result()))


@contextmanager
def running(servers: Servers, slots: int) -> Iterator[Run]:
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    with ConnectionPool(servers.postgres, kwargs=options, max_size=16) as pool:
        saver = PostgresSaver(pool)
        saver.setup()
        workflow = entrypoint(checkpointer=saver)(run_graph)

        def invoke(graph: Graph) -> None:
            # The entrypoint itself takes one of the threads.
            config = {"configurable": {"thread_id": uuid.uuid4().hex}, "max_concurrency": slots + 1}
            workflow.invoke(graph, config, durability="sync")

        yield lambda graphs: at_once(invoke, graphs)
