"""A simulation: what a plan's shape alone gains, with a scripted model of fixed latency that makes no mistakes.

    python -m benchmarks.structure

A goal needs 2, 4 or 8 independent look-ups of a page each. The service and its processes are real.
Tokens are the characters of each request and reply, divided by four.
"""

import time
from typing import Any

from goalgraph import tool
from goalgraph.testing import Stack, call, finish, propose
from goalgraph.testing.scripted_model import Reply, Scripted

MODEL_SECONDS = 1.0
TOOL_SECONDS = 0.5
PAGE_CHARS = 4_000


@tool(effect="read")
def fetch_page(number: int) -> str:
    """Fetch one page."""
    time.sleep(TOOL_SECONDS)
    return f"The figure is {number}. ".ljust(PAGE_CHARS, "x")


def slowly(*replies: Reply) -> list[Scripted]:
    return [lambda _, reply=reply: time.sleep(MODEL_SECONDS) or reply for reply in replies]  # type: ignore[misc]


def task(name: str, **fields: Any) -> dict[str, Any]:
    return {"id": name, "role": "fetcher", **fields}


def script(stack: Stack, count: int) -> None:
    model, numbers = stack.model, range(count)
    fetches = [call("fetch_page", number=number) for number in numbers]
    merge = task("merge", objective="Merge the figures", needs=[f"p{each}" for each in numbers], reasoning="single")
    agents = [task(f"p{number}", objective=f"Read page {number}") for number in numbers]
    tools = [task(f"p{number}", tool="fetch_page", args={"number": number}) for number in numbers]
    model.reset()
    model.on_task("one call a turn", *slowly(*fetches, finish("done")))
    model.on_task("parallel calls", *slowly(sum(fetches[1:], fetches[0]), finish("done")))
    model.on_goal("agent tasks", *slowly(propose(*agents, merge, result="${merge}")))
    model.on_goal("tool tasks", *slowly(propose(*tools, merge, result="${merge}")))
    model.on_task("Merge the figures", *slowly(finish("done")))
    for number in numbers:
        model.on_task(f"Read page {number}", *slowly(fetches[number], finish(str(number))))


def main() -> None:
    arms = {
        "single agent, one call a turn": {"role": "fetcher"},
        "single agent, parallel calls": {"role": "fetcher"},
        "planned, agent tasks": {},
        "planned, tool tasks": {},
    }
    roles = '{"fetcher": {"description": "Fetches pages", "tools": ["fetch_page"]}}'
    environment = {"GOALGRAPH_ROLES": roles}
    with Stack(roles=["planner", "fetcher"], environment=environment, tool_modules=["benchmarks.structure"]) as stack:
        allow = {"roles": ["planner", "fetcher"]}
        script(stack, 1)
        stack.client.submit("planned, agent tasks", allow=allow).wait()  # Each process imports its model code.
        print(f"{'look-ups':<10}{'arrangement':<32}{'seconds':>8}{'tokens':>9}")
        for count in (2, 4, 8):
            script(stack, count)
            for name, options in arms.items():
                goal = stack.client.submit(name, allow=allow, **options).wait()
                print(f"{count:<10}{name:<32}{goal.seconds:>8.1f}{goal.usage.tokens:>9,}", flush=True)


if __name__ == "__main__":
    main()
