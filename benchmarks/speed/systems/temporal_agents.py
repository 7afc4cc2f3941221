"""Pydantic AI on Temporal: a workflow for each agent, and an activity for each model call and tool call."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import uvloop
from pydantic_ai.durable_exec.temporal import PydanticAIPlugin, PydanticAIWorkflow, TemporalDurability
from temporalio import workflow

from benchmarks.speed.processes import RunAgents, Servers, module_process
from benchmarks.speed.systems.pydantic_agent import agent
from benchmarks.speed.systems.temporal import server, starting, work
from benchmarks.speed.workloads import require_answers

analyst = agent(os.environ.get("MODEL_URL", "http://127.0.0.1"), TemporalDurability())


@workflow.defn
class RunAgent(PydanticAIWorkflow):
    __pydantic_ai_agents__ = (analyst,)

    @workflow.run
    async def run(self, objective: str) -> str:
        return (await analyst.run(objective)).output


@contextmanager
def running(servers: Servers, slots: int) -> Iterator[RunAgents]:
    with (
        server(servers) as port,
        starting(port, RunAgent.run) as run,
        module_process(__name__, port, slots, MODEL_URL=servers.model),
        module_process(__name__, port, slots, MODEL_URL=servers.model),
    ):
        yield lambda objectives: require_answers(run(objectives), objectives)


if __name__ == "__main__":
    uvloop.run(work(*map(int, sys.argv[1:]), workflows=[RunAgent], plugins=[PydanticAIPlugin()]))
