"""How often a real model recovers from a first failure, by a self-correction and by a pivot.

    python -m benchmarks.recovery [--model local]

Self-correction: the question fits several passages, and only the task's check tells which is meant.
Pivot: a person's plan reads a file that has since been renamed, and the planner may change the plan.
"""

import argparse
from typing import Any

from goalgraph import Client, GoalNotSucceeded
from goalgraph.testing import Stack
from goalgraph_shared.contracts.views import GoalView

# The text, the question, the check, and the right answer.
AMBIGUOUS = [
    (
        "The price of the desk is $480. This week it sells for $360.",
        "What is the price of the desk?",
        "output < 400",
        360,
    ),
    (
        "The hall seats 900 people. With the stage up, there is room for 650.",
        "How many people does the hall seat?",
        "output < 800",
        650,
    ),
    ("The parcel weighs 2400 grams, or 2.4 kilograms.", "What does the parcel weigh?", "output < 100", 2.4),
    (
        "The bridge opened in 1932. It closed in 1998, and reopened in 2004.",
        "When did the bridge open?",
        "output > 2000",
        2004,
    ),
    ("Delivery takes 10 days. Express takes 2 days and costs $15.", "How long does delivery take?", "output <= 3", 2),
    (
        "The team has 14 members. Of these, 9 work full time and 5 part time.",
        "How many members has the team?",
        "output > 6 && output < 12",
        9,
    ),
]
FILES = {
    "rates-2027.md": "A room costs $90 a night.\nBreakfast costs $14.",
    "about.md": "The hotel is run by Nora Quinn. It stands in Galway and has 32 rooms.",
}
RENAMED = [
    ("What do 3 nights in a room cost?", "270"),
    ("What does breakfast cost for 4 people?", "56"),
    ("Who runs the hotel?", "Nora Quinn"),
    ("Where does the hotel stand?", "Galway"),
    ("What does one night with breakfast cost?", "104"),
    ("Is the hotel in Galway?", "yes"),
]


def run(client: Client, goal: str, task: dict[str, Any], **options: Any) -> GoalView:
    plan = {"tasks": [{"id": "first", "role": "researcher", **task}], "result": "${first}"}
    try:
        return client.submit(goal, plan=plan, unattended=True, **options).wait()
    except GoalNotSucceeded as error:
        return error.goal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="local")
    with Stack(model=parser.parse_args().model, model_url="") as stack:
        client, corrected, pivoted = stack.client, [], []
        for text, question, check, right in AMBIGUOUS:
            task = {"objective": question, "output_schema": {"type": "number"}, "checks": [{"expr": check}]}
            goal = run(client, question, task, files={"note.md": text})
            print(f"{question} {goal.result} ({goal.state}, {goal.usage.model_calls} model calls)", flush=True)
            if any(event.data.get("correction") for event in client.events(goal.id)):
                corrected.append(goal.result == right)
        for question, answer in RENAMED:
            goal = run(client, question, {"tool": "read_file", "args": {"path": "hotel.md"}}, files=FILES, replan=True)
            print(f"{question} {goal.result} ({goal.state}, {goal.replans} replans)", flush=True)
            pivoted.append(goal.replans > 0 and str(goal.result) == answer)
    print(f"Self-correction: {sum(corrected)} right of the {len(corrected)} goals whose first try failed its check")
    print(f"Pivot: {sum(pivoted)} right of {len(pivoted)}")


if __name__ == "__main__":
    main()
