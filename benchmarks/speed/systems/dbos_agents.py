"""Pydantic AI on DBOS: a queued workflow for each agent, and a step for each model call and tool call."""

import asyncio
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import uvloop
from dbos import DBOS
from pydantic_ai.durable_exec.dbos import DBOSDurability

from benchmarks.speed.processes import RunAgents, Servers, at_once, module_process, spare_the_collector
from benchmarks.speed.systems.dbos import launch
from benchmarks.speed.systems.pydantic_agent import agent, calculate
from benchmarks.speed.workloads import require_answers

_POLL_SECONDS = 0.1

analyst = agent(os.environ.get("MODEL_URL", "http://127.0.0.1"), DBOSDurability(), DBOS.step()(calculate))


@DBOS.workflow(name="run_agent")
async def run_agent(objective: str) -> str:
    return (await analyst.run(objective)).output


@contextmanager
def running(servers: Servers, slots: int) -> Iterator[RunAgents]:
    launch(servers.postgres, "client", [])
    DBOS.register_queue("agents", worker_concurrency=slots, polling_interval_sec=_POLL_SECONDS)

    def run(objectives: list[str]) -> None:
        handles = at_once(lambda each: DBOS.enqueue_workflow("agents", run_agent, each), objectives)
        require_answers([each.get_result(polling_interval_sec=_POLL_SECONDS) for each in handles], objectives)

    with (
        module_process(__name__, servers.postgres, "first", MODEL_URL=servers.model),
        module_process(__name__, servers.postgres, "second", MODEL_URL=servers.model),
    ):
        yield run
    DBOS.destroy()


async def work(postgres: str, name: str) -> None:
    launch(postgres, name, ["agents"])
    spare_the_collector()
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(work(*sys.argv[1:]))
