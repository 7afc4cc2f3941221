"""What many tests share."""

import json
import os
import time
from pathlib import Path

import httpx2
import pytest

from goalgraph import GoalNotSucceeded
from goalgraph.testing import Stack

CONFIG = Path(__file__).parent / "goalgraph.toml"


def require(present, what):
    """Skip a test whose server is missing. In CI that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def eventually(condition, seconds=45):
    """The first true value of the condition."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition did not come true"
        time.sleep(0.03)
    return value


def tool_task(id, tool="echo", /, *, role="tester", args=None, **fields):
    return {"id": id, "role": role, "tool": tool, "args": args or {}, **fields}


def echo_task(id, value=None, /, *, gate=None, **fields):
    return tool_task(id, "echo", args={"value": value, **({"gate": gate} if gate else {})}, **fields)


def agent_task(id, objective, /, *, role="tester", **fields):
    return {"id": id, "role": role, "objective": objective, **fields}


class Service(Stack):
    """A stack with the tests' tools, and ways to look at it and to break it."""

    def __init__(self, config=CONFIG, **options):
        super().__init__(config, **options)

    @property
    def deployment(self):
        return self._deployment

    @property
    def supervisor(self):
        return self._deployment.supervisor

    def http(self, key=None):
        return httpx2.Client(base_url=self.url, headers={"Authorization": f"Bearer {key or self.api_key}"}, timeout=60)

    def submit(self, *tasks, result=None, **options):
        return self.client.submit(plan={"tasks": list(tasks), "result": result}, **options)

    def settle(self, goal, seconds=90):
        """The goal once it has ended or waits."""
        try:
            return self.client.wait(goal.id, seconds)
        except GoalNotSucceeded as error:
            assert error.goal.state not in ("planning", "running"), f"{self.states(goal)}\n{self.logs()}"
            return error.goal

    def run(self, *tasks, **options):
        return self.settle(self.submit(*tasks, **options))

    def states(self, goal):
        return {task.id: task.state for task in self.client.tasks(goal.id)}

    def calls(self, goal, tool=None):
        """What the tools themselves logged."""
        path = self.folder / "calls.jsonl"
        lines = map(json.loads, path.read_text().splitlines()) if path.exists() else []
        return [each for each in lines if each["goal"] == goal.id and tool in (None, each["tool"])]

    def open_gate(self, name):
        (self.folder / f"gate-{name}").touch()
