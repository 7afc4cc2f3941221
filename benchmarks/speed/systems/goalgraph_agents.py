"""goalgraph's agents as shipped, as the tasks of one goal. Replies are streamed, for those who watch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.speed.processes import RunAgents, Servers
from benchmarks.speed.workloads import require_answers
from tests.support import Service, eventually


@contextmanager
def running(servers: Servers, slots: int) -> Iterator[RunAgents]:
    with Service(
        None,
        roles=["analyst"],
        environment={"GOALGRAPH_ROLES": json.dumps({"analyst": {"concurrency": slots, "tools": ["calculate"]}})},
        database_url=servers.postgres,
        broker_url=servers.redis,
        model_url=servers.model,
    ) as service:

        def run(objectives: list[str]) -> None:
            tasks = [{"id": f"t{n}", "role": "analyst", "objective": each} for n, each in enumerate(objectives)]
            goal = service.client.submit(plan={"tasks": tasks}, budget={"tokens": 10**9})
            require_answers(goal.wait().result.values(), objectives)

        service.deployment.start_worker("second", ["analyst"])
        eventually(lambda: any(each.workers == 2 for each in service.client.queues()), 60)
        yield run
