"""The time from a model's first words to a reader's first delta, with many readers connected.

    python -m benchmarks.live_output [--readers 200] [--rounds 5]

The readers share one goal, or have a goal each whose answers start 20 ms apart. They are `AsyncClient` streams in this
process, beside the scripted model. A time runs from just before the model writes to just after a reader has parsed.
"""

import argparse
import asyncio
import statistics
import threading
import time
import uuid
from contextlib import aclosing

from goalgraph import AsyncClient
from goalgraph.testing import ModelCall, Reply, Stack, finish

ANSWER = "Birch is the cheapest over a year, at 1,910 dollars in all."
STAGGER_SECONDS = 0.02


async def delays(stack: Stack, goals: int, readers_a_goal: int) -> list[float]:
    turns = {f"Compare {uuid.uuid4().hex}": threading.Event() for _ in range(goals)}
    asked, sent, may_end = threading.Semaphore(0), dict[str, float](), threading.Event()
    connected = asyncio.Barrier(goals * readers_a_goal + 1)

    def reply(call: ModelCall) -> Reply:
        text = next(each for each in turns if each in call.task)
        asked.release()
        turns[text].wait()
        sent[text] = time.perf_counter()
        return finish(ANSWER).with_midway(may_end.wait)

    async def read(client: AsyncClient, goal_id: str, text: str) -> float:
        async with aclosing(client.stream(goal_id)) as events:
            async for event in events:
                if event.type == "task.running":
                    await connected.wait()
                elif event.type == "output.delta":
                    delay = time.perf_counter() - sent[text]
                    await connected.wait()  # One who leaves would make work for the service.
                    return delay
        raise RuntimeError(f"{goal_id} wrote nothing:\n{stack.logs()}")

    stack.model.on_task("Compare", reply)
    async with AsyncClient(stack.url, stack.api_key) as client:
        submitted = {text: await client.submit(text, role="writer") for text in turns}
        for _ in turns:
            await asyncio.to_thread(asked.acquire)
        reading = asyncio.gather(
            *(read(client, goal.id, text) for text, goal in submitted.items() for _ in range(readers_a_goal))
        )
        await connected.wait()
        await asyncio.sleep(0.5)
        for turn in turns.values():
            turn.set()
            await asyncio.sleep(STAGGER_SECONDS)
        await connected.wait()
        may_end.set()
        for goal in submitted.values():
            await goal.wait()
        return await reading


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--readers", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    slots = {"GOALGRAPH_ROLES__WRITER__CONCURRENCY": str(given.readers)}
    with Stack(roles=["writer"], environment=slots) as stack:
        asyncio.run(delays(stack, 1, 1))
        print(f"{'goals':>6}{'readers':>9}{'median ms':>11}{'p95 ms':>8}{'worst ms':>10}{'times one reader':>18}")
        alone = None
        for goals, each in ((1, 1), (1, given.readers), (given.readers, 1)):
            found = sorted(
                1_000 * delay for _ in range(given.rounds) for delay in asyncio.run(delays(stack, goals, each))
            )
            median, p95 = statistics.median(found), found[int(0.95 * len(found))]
            alone = alone or median
            print(
                f"{goals:6}{goals * each:9}{median:11.0f}{p95:8.0f}{found[-1]:10.0f}{median / alone:18.1f}", flush=True
            )


if __name__ == "__main__":
    main()
