"""Many agents at once, in goalgraph and in Pydantic AI on Temporal and on DBOS, each with two workers."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace

from benchmarks.speed.driver import Cost, Job, run_job
from benchmarks.speed.processes import Servers, free_port, module_process, wait_for_port
from benchmarks.speed.tables import print_cpu, print_table
from benchmarks.speed.workloads import objective

_SYSTEMS = ["goalgraph", "temporal", "dbos"]


def measure_agents(options: Namespace, new_servers: Callable[[], Servers]) -> None:
    agents, calls, call_seconds = (6, 2, 0.05) if options.tiny else (options.agents, options.agent_calls, 2.0)
    warm_up, work = [objective(2, 0.05)] * min(agents, 100), [objective(calls, call_seconds)] * agents
    port, costs = free_port(), dict[str, Cost]()
    with module_process("benchmarks.speed.model", port) as model:
        wait_for_port(port)
        for system in (each for each in options.systems if each in _SYSTEMS):
            servers = replace(new_servers(), is_many=True)
            servers = replace(servers, model=f"http://127.0.0.1:{port}/v1", pids=servers.pids | {"model": model})
            job = Job(f"{system}_agents", servers, -(-agents // 2), [warm_up], {"agents": work}, options.repeats)
            costs[system] = run_job(job, options.peers_python)["agents"]

    ideal, steps = calls * call_seconds, agents * (2 * calls - 1)
    heads = [f"{agents:,} agents of {calls} calls of {call_seconds:g} s", "times the ideal", "MB", "the model's CPU, s"]
    rows = [
        [name, f"{cost.seconds / ideal:.2f}", f"{cost.megabytes:.0f}", f"{cost.cpu_seconds.get('model', 0):.2f}"]
        for name, cost in costs.items()
    ]
    print_table(heads, rows)
    print_cpu("CPU a step (a model call or a tool call), ms", {name: (cost, steps) for name, cost in costs.items()})
