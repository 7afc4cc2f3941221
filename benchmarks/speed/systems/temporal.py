"""Temporal's development server on a file, with eager activities, one partition and a separate worker."""

import asyncio
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client, WorkflowHandle
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from benchmarks.speed.processes import CALLERS, Run, Servers, free_port, module_process, process, wait_for_port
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
        "--log-level=never",
    ]
    with process(
        servers.temporal, "server", "start-dev", *options, *(f"--dynamic-config-value={each}" for each in tuning)
    ):
        wait_for_port(port)
        with asyncio.Runner() as runner:
            client, callers = runner.run(connect(port)), asyncio.Semaphore(CALLERS)

            async def start(graph: Graph) -> WorkflowHandle:
                async with callers:
                    return await client.start_workflow(RunGraph.run, graph, id=uuid.uuid4().hex, task_queue="bench")

            async def run_all(graphs: list[Graph]) -> None:
                for handle in await asyncio.gather(*map(start, graphs)):
                    await handle.result()

            with module_process(__name__, port, slots):
                yield lambda graphs: runner.run(run_all(graphs))


async def connect(port: int) -> Client:
    await asyncio.sleep(1)  # The port opens before the namespace exists.
    return await Client.connect(f"127.0.0.1:{port}")


async def work(port: int, slots: int) -> None:
    await Worker(
        await connect(port),
        task_queue="bench",
        workflows=[RunGraph],
        activities=[sleep],
        max_concurrent_activities=slots,
        workflow_runner=UnsandboxedWorkflowRunner(),
    ).run()


if __name__ == "__main__":
    asyncio.run(work(*map(int, sys.argv[1:])))
