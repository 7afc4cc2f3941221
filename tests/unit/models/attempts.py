"""An agent's attempt in this process, with a coordinator that permits everything and keeps what it is sent."""

import asyncio
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.contracts.protocol import Reply
from goalgraph_shared.contracts.work import Assignment
from goalgraph_shared.jsondata import content_hash
from goalgraph_shared.settings import Settings
from goalgraph_workers.handler import RoleHandler
from goalgraph_workers.models import endpoints
from goalgraph_workers.runtime.attempt import Attempt
from goalgraph_workers.runtime.blobs import BlobCache


class _Link:
    api = SimpleNamespace(lease_seconds=15)
    tokens = 10**9

    def __init__(self):
        self.sent = []

    async def send(self, operation):
        self.sent.append(operation.model_copy())  # A request that is sent again gets other steps.
        is_over = operation.op == "permit" and operation.can_do_with_less and operation.reserve.tokens > self.tokens
        return Reply(status="too_costly" if is_over else "ok")

    def send_once(self, operation):
        return asyncio.get_running_loop().create_future()


class _Blobs(dict):
    def put(self, content):
        self[content_hash(content)] = content
        return content_hash(content)

    def tree(self, name):
        return {}

    changes = tree


class Agent(Attempt):
    """`shown` has each piece of text that it showed, and None for each reset."""

    def __init__(self, url, /, *, table=None, spec=None, role=None, settings=None, tools=("calculate",), **assignment):
        given = {"model": "m", "model_url": url, **(settings or {})}
        given |= {"models": {given["model"]: table or {}, **given.get("models", {})}, "home": "/nonexistent"}
        self.extra_tools = {each.info.name: each for each in tools if not isinstance(each, str)}
        tools = [each if isinstance(each, str) else each.info.name for each in tools]
        assignment = Assignment(
            token="t",
            goal_id="g",
            task_id="a",
            attempt=1,
            round=1,
            kind="agent",
            files={},
            spec={"id": "a", "role": "analyst", "objective": "Work it out", **(spec or {})},
            role={"tools": list(tools), **(role or {})},
            tools=list(tools),
            **assignment,
        )
        self.link, self.shown = _Link(), []
        output = SimpleNamespace(note=lambda *_, **__: None)
        super().__init__(assignment, Settings(**given), self.link, BlobCache(Path(tempfile.gettempdir())), output)
        self.blobs = _Blobs()

    def show_text(self, delta):
        self.shown.append(delta)

    def reset_text(self):
        self.shown.append(None)

    @property
    def steps(self):
        return [
            *(step for each in self.link.sent for step in getattr(each, "steps", None) or ()),
            *self.journal._unsent,
        ]

    @property
    def reservations(self):
        return [each.reserve for each in self.link.sent if each.op == "permit" and each.call is None]

    def failure(self):
        with pytest.raises(TaskFailed) as failed:
            self.run()
        return failed.value.failure

    def run(self):
        """The task's output. Raises `TaskFailed`."""

        async def work():
            handler = RoleHandler(self.settings, [], 1)
            handler.toolbox.tools |= self.extra_tools
            report = await handler.run(self)
            return await self.load(report.output)

        try:
            return asyncio.run(work())
        finally:
            endpoints._endpoints.clear()  # Their clients belong to the loop that has ended.
