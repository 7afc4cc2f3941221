"""Temporal's development server on a file in WAL mode, with eager activities, one partition and a separate worker."""

import asyncio
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import uvloop
from temporalio import activity, workflow
from temporalio.client import Client, WorkflowHandle
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from benchmarks.speed.processes import (
    CALLERS,
    Run,
    Servers,
    free_port,
    module_process,
    process,
    spare_the_collector,
    wait_for_port,
)
from benchmarks.speed.workloads import Frontier, Graph


@activity.defn
async def sleep(seconds: float) -> None:
    if seconds:
        await asyncio.sleep(seconds)


@workflow.defn
class RunGraph:
    @workflow.run
    async def run(self, graph: Graph) -> None:
        frontier = Frontier(graph)

        async def run_from(name: str) -> None:
            await workflow.execute_activity(sleep, frontier.seconds[name], start_to_close_timeout=timedelta(minutes=5))
            for each in frontier.after(name):
                group.create_task(run_from(each))

        async with asyncio.TaskGroup() as group:
            for name in frontier.first:
                group.create_task(run_from(name))


@contextmanager
def running(servers: Servers, slots: int) -> Iterator[Run]:
    with server(servers) as port, starting(port, RunGraph.run) as run, module_process(__name__, port, slots):
        yield run


@contextmanager
def server(servers: Servers) -> Iterator[int]:
    port = free_port()
    tuning = [
        "system.enableActivityEagerExecution=true",
        "matching.numTaskqueueReadPartitions=1",
        "matching.numTaskqueueWritePartitions=1",
    ]
    if not servers.is_many:  # This takes a hop from 50 ms to a third of that, but stalls many small workflows.
        tuning.append("history.transferProcessorMaxPollRPS=1000")
    options = [
        f"--port={port}",
        f"--db-filename={servers.folder}/temporal-{port}.db",
        "--headless",
        # As durable as the default rollback journal, for a fifth less of the server's CPU.
        "--sqlite-pragma=journal_mode=WAL",
        "--sqlite-pragma=synchronous=FULL",
        "--log-level=never",
    ]
    with process(
        servers.temporal, "server", "start-dev", *options, *(f"--dynamic-config-value={each}" for each in tuning)
    ):
        wait_for_port(port)
        yield port


@contextmanager
def starting(port: int, run: Callable[..., Any]) -> Iterator[Callable[[list[Any]], list[Any]]]:
    """Yields a function that runs a workflow for each argument, and returns their results."""
    with asyncio.Runner() as runner:
        client, callers = runner.run(connect(port)), asyncio.Semaphore(CALLERS)

        async def start(argument: Any) -> WorkflowHandle:
            async with callers:
                return await client.start_workflow(run, argument, id=uuid.uuid4().hex, task_queue="bench")

        async def run_all(arguments: list[Any]) -> list[Any]:
            return [await handle.result() for handle in await asyncio.gather(*map(start, arguments))]

        yield lambda arguments: runner.run(run_all(arguments))


async def connect(port: int, plugins: Any = ()) -> Client:
    await asyncio.sleep(1)  # The port opens before the namespace exists.
    return await Client.connect(f"127.0.0.1:{port}", plugins=plugins)


async def work(port: int, slots: int, plugins: Any = (), **definitions: Any) -> None:
    worker = Worker(
        await connect(port, plugins),
        task_queue="bench",
        workflow_runner=UnsandboxedWorkflowRunner(),
        debug_mode=True,  # Or a workflow task that waits 2 s for a core is taken for a deadlock, and run again.
        max_concurrent_activities=slots,
        # Or a workflow whose task waits 10 s goes to the other worker, which replays it.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=60),
        **definitions,
    )
    spare_the_collector()
    await worker.run()


if __name__ == "__main__":
    uvloop.run(work(*map(int, sys.argv[1:]), workflows=[RunGraph], activities=[sleep]))
