import asyncio
import datetime
import inspect
import os

import pytest
from pydantic import BaseModel, field_validator

from goalgraph import AsyncClient, Client, GoalFailed, InvalidInput
from goalgraph.testing import finish, propose
from tests.support import agent_task, echo_task


class Line(BaseModel):
    cents: int


class Resolution(BaseModel, strict=True):
    due: datetime.date
    lines: list[Line]

    @field_validator("lines")
    @classmethod
    def _not_empty(cls, lines):
        assert lines, "a resolution needs a line"
        return lines


RESOLVED = {"due": "2027-01-05", "lines": [{"cents": 500}]}


def test_a_result_type_gives_the_planner_a_schema_and_the_caller_an_instance(service):
    service.model.on_goal("Settle", propose(agent_task("a", "Decide"), result="${a}"))
    service.model.on_task("Decide", finish(RESOLVED))
    goal = service.client.submit("Settle ticket 81", result_type=Resolution)
    assert goal.wait().result == Resolution(due=datetime.date(2027, 1, 5), lines=[Line(cents=500)])
    assert "cents" in service.model.calls[0].text
    assert service.client.get(goal.id, result_type=Resolution).result == goal.wait().result
    assert service.client.get(goal.id).result == RESOLVED


def test_a_result_that_only_the_type_can_refuse_is_not_lost(service):
    empty = {**RESOLVED, "lines": []}
    goal = service.submit(echo_task("a", empty, output_schema=Resolution), result="${a}", result_type=Resolution)
    with pytest.raises(GoalFailed, match=r"does not fit Resolution: lines: .*needs a line") as failed:
        goal.wait()
    assert failed.value.goal.result == empty
    with pytest.raises(InvalidInput, match="has no JSON Schema"):
        service.client.submit("x", output_schema=Client)


def test_an_async_client_outlives_its_loop(service):
    client = AsyncClient(service.url, service.api_key)
    plan = {"tasks": [echo_task("a", [{"cents": 1}])], "result": "${a}"}
    goal = asyncio.run(client.submit(plan=plan, files={"a.txt": "a"}, result_type=list[Line]))

    async def follow():
        return [event.type async for event in client.stream(goal.id)]

    assert asyncio.run(follow())[-1] == "goal.succeeded"
    assert asyncio.run(goal.wait()).result == [Line(cents=1)]
    assert client._pools == {}


def test_a_client_leaves_its_host_alone(service, tmp_path, monkeypatch):
    (tmp_path / ".env").write_text(f"GOALGRAPH_API_KEY={service.api_key}\nHOSTS_SECRET=x\nGOALGRAPH_PORT=many\n")
    (tmp_path / "goalgraph.toml").write_text(f'url = "{service.url}"\nof_a_later_version = 1\n')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GOALGRAPH_HOSTS_OWN", "x")
    before = dict(os.environ)
    with Client() as client:
        assert client.queues()
    assert os.environ == before


def test_both_clients_show_the_same_real_signatures():
    def parameters(owner):
        methods = {name: each for name, each in vars(owner).items() if not name.startswith("_")}
        return {name: list(inspect.signature(each).parameters) for name, each in methods.items()}

    assert parameters(Client) == parameters(AsyncClient)
    assert parameters(Client)["retry"] == ["self", "goal_id", "from_task", "note", "output"]
    assert not [name for name, names in parameters(Client).items() if {"args", "kwargs"} & {*names}]
