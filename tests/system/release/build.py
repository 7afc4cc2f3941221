"""Build the homes that test_homes.py opens, with a release: `python -m tests.system.release.build COMMIT`."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from urllib.parse import quote

import httpx2

from goalgraph import GoalNotSucceeded
from goalgraph.testing import Stack, call, finish, propose

HERE = Path(__file__).parent
LONG = {"seconds": 1e10}  # An open goal's clock has run since the home was built.


def task(name, tool, **args):
    return {"id": name, "role": "tester", "tool": tool, "args": args}


def agent(name, objective, **fields):
    return {"id": name, "role": "tester", "objective": objective, **fields}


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
    """The goals' ids, by name."""

    def submit(*tasks, **options):
        return stack.client.submit(plan={"tasks": list(tasks)}, budget=LONG, **options)

    script(stack.model)
    writing = {**task("w", "write_file", path="b.txt", content="two"), "writes": ["b.txt"]}
    settled = {
        "succeeded": submit(
            writing, task("r", "refund", cents=5), task("big", "echo", value="x" * 9_000), labels={"k": "v"}
        ),
        "planned": stack.client.submit("Plan it", files={"a.txt": "one"}),
        "noted": submit(task("n", "write_note", key="shop/hours", text="9 to 5")),
        "failed": submit(task("e", "echo", value=1), {**task("f", "read_file", path="gone"), "needs": ["e"]}),
        "approval": submit(task("c", "charge", cents=9)),
        "question": submit(agent("q", "Ask first")),
    }
    for goal in settled.values():
        try:
            goal.wait()
        except GoalNotSucceeded:
            continue
    stack.client.save_recipe("mine", goal_id=settled["planned"].id)
    settled["refreshed"] = stack.client.refresh(settled["planned"].id, {"a.txt": "one more"}).wait()
    running = submit(agent("pay", "Pay it"), task("after", "echo", value="${pay}"))
    while len(stack.client.task(running.id, "pay").steps) < 3:
        time.sleep(0.1)
    return {name: goal.id for name, goal in {**settled, "running": running}.items()}


def read_everything(http, goal_ids):
    paths = ["/v1/goals", "/v1/requests?state=all", "/v1/recipes/mine", "/v1/notes", "/v1/keys"]
    for goal in (f"/v1/goals/{each}" for each in goal_ids):
        paths += [goal, *(f"{goal}/{part}" for part in ("tasks", "revisions", "events?follow=false", "diff"))]
        paths += [f"{goal}/tasks/{quote(each['id'])}" for each in http.get(f"{goal}/tasks").json()["items"]]
    replies = {path: http.get(path).raise_for_status() for path in paths}
    return {
        path: each.json() if "json" in each.headers["content-type"] else each.text for path, each in replies.items()
    }


def build(name, url, folder, dump):
    with Stack(HERE / "goalgraph.toml", database_url=url, blob_url=folder / name) as stack:
        goals, key = fill(stack), stack.client.create_key("reader", scopes=["read"]).key
        with httpx2.Client(base_url=stack.url, headers={"Authorization": f"Bearer {stack.api_key}"}) as http:
            expected = {"goals": goals, "key": key, "replies": read_everything(http, goals.values())}
    with zipfile.ZipFile(HERE / f"{name}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for member, text in (("database.sql", dump()), ("expected.json", json.dumps(expected))):
            archive.writestr(member, text.replace(f'"{socket.gethostname()}:', '"host:'))
        for path in (each for each in (folder / name).rglob("*") if each.is_file()):
            archive.write(path, f"blobs/{path.relative_to(folder / name)}")


def main(commit):
    with tempfile.TemporaryDirectory() as name:
        subprocess.run(["tar", "-xC", name], input=subprocess.check_output(["git", "archive", commit]), check=True)
        path = os.pathsep.join(f"{name}/{each}" for each in ("client", "orchestrator", "workers", "shared", ""))
        subprocess.run([sys.executable, "-P", __file__], env={**os.environ, "PYTHONPATH": path}, check=True)


def build_both():
    from tests.servers import Postgres, postgres_programs  # The release's own.

    with tempfile.TemporaryDirectory() as name, Postgres() as postgres:
        file, url = Path(name, "goalgraph.db"), postgres.new_database()
        build("sqlite", f"sqlite:///{file}", Path(name), lambda: "\n".join(sqlite3.connect(file).iterdump()))
        command = [postgres_programs() / "pg_dump", "--inserts", "--no-owner", url]
        build("postgres", url, Path(name), lambda: subprocess.check_output(command, text=True))


if __name__ == "__main__":
    main(sys.argv[1]) if sys.argv[1:] else build_both()
