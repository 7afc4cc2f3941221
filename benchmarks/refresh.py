"""The model calls of a refresh, beside those of the first run. The model is scripted; everything else is real."""

import argparse
import random
import re

from goalgraph import Goal
from goalgraph.testing import ModelCall, Reply, Stack, call, finish, propose

TASKS = [
    {"id": "names", "role": "researcher", "tool": "list_files"},
    {"id": "amounts", "role": "researcher", "for_each": "${names}", "objective": "Find the amount in ${item}"},
    {"id": "total", "role": "writer", "needs": ["amounts"], "reasoning": "single", "objective": "Sum up the amounts"},
]


def document(amount: int, remark: str = "") -> str:
    return f"Invoice\nPayable: EUR {amount}\n{remark}\n"


def total_of(text: str) -> int:
    return sum(map(int, re.findall(r"EUR (\d+)", text)))


def find_amount(asked: ModelCall) -> Reply:
    return finish(f"EUR {total_of(asked.last)}") if asked.turn else call("read_file", path=asked.task.split()[-1])


def measure(count: int) -> None:
    rng = random.Random(0)
    files = {f"invoice-{number:04}.txt": document(rng.randrange(100, 9_999)) for number in range(1, count + 1)}
    one = rng.choice(list(files))
    edits = {
        "Nothing": files,
        "One document, in its figure": {**files, one: document(7)},
        "One document, elsewhere": {**files, one: document(total_of(files[one]), "Thank you")},
        "One document added": {"invoice-0000.txt": document(7), **files},
        "One document removed": {path: text for path, text in files.items() if path != one},
    }
    with Stack(roles=["planner", "researcher", "writer"]) as stack:
        stack.model.on_goal("", propose(*TASKS, result="${total}"))
        stack.model.on_task("Find the amount", find_amount)
        stack.model.on_task("Sum up", lambda asked: finish(f"EUR {total_of(asked.text)}"))

        def calls_of(goal: Goal, given: dict[str, str]) -> int:
            """Counted at the model's server, and only for a right answer."""
            assert goal.wait().result == f"EUR {total_of(' '.join(given.values()))}"
            calls, stack.model.calls = len(stack.model.calls), []
            return calls

        budget = {"tasks": count + 10, "model_calls": 5 * count, "tool_calls": 5 * count, "tokens": 100_000 * count}
        first = stack.client.submit("What do we owe in all?", files=files, budget=budget)
        full = calls_of(first, files)
        print(f"| Changed | Model calls | Of the first run's {full} |\n| --- | --- | --- |")
        for name, edited in edits.items():
            calls = calls_of(stack.client.refresh(first.id, edited), edited)
            print(f"| {name} | {calls} | {calls / full:.1%} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=200)
    measure(parser.parse_args().documents)
