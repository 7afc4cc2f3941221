"""The goals in the homes of format 0001: ended, failed, running, and waiting for a person."""

import time
from contextlib import suppress

import httpx2

from goalgraph import GoalNotSucceeded
from goalgraph.testing import Stack, call, finish, propose
from tests.system.release import homes
from tests.system.release.homes import LONG, agent, task

CONFIG = homes.HERE / "0001/goalgraph.toml"
_LISTS = ["/v1/goals", "/v1/requests?state=all", "/v1/recipes/mine", "/v1/notes", "/v1/keys"]


def script(model):
    model.on_goal("Plan", propose(agent("a", "Read it"), task("b", "echo", value="${a}"), result="${b}"))
    model.on_task(
        "Read it", call("read_file", path="a.txt"), finish("read", sources=[{"source": "a.txt", "quote": "one"}])
    )
    model.on_task("Pay", call("refund", cents=7), call("echo", value=1, gate="shut"), finish("paid"))
    model.on_task(
        "Ask", lambda asked: "blue" if "blue" in asked.text else call("give_up", missing="", question="Which?")
    )


def fill(stack):
    """Returns the goals' ids, by name."""

    def submit(*tasks, **options):
        return stack.client.submit(plan={"tasks": list(tasks)}, budget=LONG, **options)

    script(stack.model)
    writing = {**task("w", "write_file", path="b.txt", content="two"), "writes": ["b.txt"]}
    goals = {
        "succeeded": submit(
            writing, task("r", "refund", cents=5), task("big", "echo", value="x" * 9_000), labels={"k": "v"}
        ),
        "planned": stack.client.submit("Plan it", files={"a.txt": "one"}),
        "noted": submit(task("n", "write_note", key="shop/hours", text="9 to 5")),
        "failed": submit(task("e", "echo", value=1), {**task("f", "read_file", path="gone"), "needs": ["e"]}),
        "approval": submit(task("c", "charge", cents=9)),
        "question": submit(agent("q", "Ask first")),
    }
    for goal in goals.values():
        with suppress(GoalNotSucceeded):
            goal.wait()
    stack.client.save_recipe("mine", goal_id=goals["planned"].id)
    goals["refreshed"] = stack.client.refresh(goals["planned"].id, {"a.txt": "one more"}).wait()
    goals["running"] = submit(agent("pay", "Pay it"), task("after", "echo", value="${pay}"))
    while len(stack.client.task(goals["running"].id, "pay").steps) < 3:
        time.sleep(0.1)
    return {name: goal.id for name, goal in goals.items()}


def build(new_database, folder):
    database_url = new_database()
    with Stack(CONFIG, database_url=database_url, blob_url=folder / "blobs") as stack:
        goals = fill(stack)
        key = stack.client.create_key("reader", scopes=["read"]).key
        with httpx2.Client(base_url=stack.url, headers={"Authorization": f"Bearer {stack.api_key}"}) as http:
            expected = {"goals": goals, "key": key, "replies": homes.read_everything(http, goals.values(), _LISTS)}
    homes.save(homes.archive_of("0001", database_url), homes.dump(database_url), folder / "blobs", expected)
