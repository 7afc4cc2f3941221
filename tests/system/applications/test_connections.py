import asyncio
import json
import os
import random
import subprocess
import sys
import tracemalloc
from itertools import count
from urllib.parse import urlsplit

import httpx2
import pytest

from goalgraph import ApiError, AsyncClient, Client, InvalidInput, Unreachable
from goalgraph.testing import call, finish, propose
from tests.support import agent_task, echo_task, tool_task
from tests.system.faults.stacks import Balancer

AS_ON_WINDOWS = """
import signal, sys
# These have their own ways with Windows.
import asyncio, celery.app, httpx2, httpcore2, filelock, platformdirs, rich.console, pydantic_settings
sys.platform = "win32"
sys.modules.update(dict.fromkeys(["uvloop", "fcntl", "pwd", "grp", "resource", "termios"]))
del signal.SIGUSR1, signal.SIGKILL, signal.SIGHUP
from goalgraph import cli
print([cli._run(each.split("|")) for each in sys.argv[1:]])
"""


@pytest.fixture
def unlucky(service):
    """A client that loses the first reply to each of its calls."""
    replies = count()

    def lose_every_other(response):
        if next(replies) % 2 == 0:
            response.read()
            raise httpx2.ReadError("lost")

    with Client(service.url, service.api_key) as client:
        client._http.event_hooks["response"].append(lose_every_other)
        yield client


def test_each_call_that_changes_a_goal_does_so_once_when_its_reply_is_lost(service, unlucky):
    def happened(goal, kind):
        return sum(event.type == kind for event in service.client.events(goal.id))

    tasks = [{"id": "w", "wait": {"signal": "go"}}, tool_task("pay", "charge", args={"cents": 1}, needs=["w"])]
    labels = {"resent": "yes, twice"}
    goal = unlucky.submit(plan={"tasks": tasks}, files={"a": "1", "b": "2"}, labels=labels)
    unlucky.signal(goal.id, "go")
    service.settle(goal)
    unlucky.reject(f"{goal.id}.r1")
    assert unlucky.retry(goal.id).id == goal.id and service.settle(goal).state == "waiting"
    unlucky.approve(f"{goal.id}.r2")
    assert unlucky.wait(goal.id).effects[0].result == "charged 1" and len(service.calls(goal)) == 1
    assert [happened(goal, each) for each in ("signal.received", "goal.retried")] == [1, 1]
    refreshed = unlucky.refresh(goal.id)
    assert [each.id for each in unlucky.list(labels=labels)] == [refreshed.id, goal.id]
    unlucky.cancel(refreshed.id)
    unlucky.delete(refreshed.id)
    with pytest.raises(ApiError, match=refreshed.id):
        service.client.delete(refreshed.id)

    service.model.on_task(
        "Ask",
        lambda asked: finish("x") if "Blue" in asked.text else call("give_up", reason="unclear", question="Colour?"),
    )
    service.model.on_goal("", propose(reason="nothing to change"))
    asking = service.settle(service.submit(agent_task("a", "Ask"), echo_task("b", gate="g", needs=["a"]), replan=True))
    unlucky.answer(f"{asking.id}.r1", "Blue")
    unlucky.steer(asking.id, "Hurry")
    assert [happened(asking, each) for each in ("request.answered", "goal.steered")] == [1, 1]


def test_each_other_call_does_so_once_too(service, unlucky):
    plan = {"tasks": [echo_task("a")]}
    unlucky.save_recipe("resent", plan=plan)
    unlucky.delete_recipe("resent")
    unlucky.save_schedule("resent", plan=plan, every_seconds=86_400)
    assert [unlucky.pause_schedule("resent").state, unlucky.resume_schedule("resent").state] == ["paused", "active"]
    assert [unlucky.run_schedule("resent").id] == [each.id for each in unlucky.list(labels={"schedule": "resent"})]
    unlucky.delete_schedule("resent")
    assert len(unlucky.submit_many([{}, {}], name="resent", plan=plan)) == 2
    assert len(unlucky.list(labels={"batch": "resent"})) == 2
    key = unlucky.create_key("resent")
    assert [each.id for each in unlucky.list_keys() if each.name == "resent"] == [key.id]
    assert Client(service.url, key.key).list() and unlucky.revoke_key(key.id).state == "revoked"


def test_wait_keeps_its_timeout_while_the_service_is_frozen_or_gone(service):
    goal = service.submit(echo_task("a", gate="g"))
    with Balancer([]) as nothing_behind, pytest.raises(Unreachable):
        Client(nothing_behind.url, "key").wait(goal.id, 0.3)
    with service.frozen("serve"), pytest.raises(Unreachable):
        goal.wait(0.3)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_large_file_travels_both_ways_without_being_held(service, tmp_path, is_async):
    content = random.Random(is_async).randbytes(24_000_000)
    (tmp_path / "large.bin").write_bytes(content)
    plan = {"tasks": [tool_task("a", "copy", args={"source": "large.bin", "target": "out.bin"}, writes=["*"])]}
    pieces = count()

    def breaks_once(data):
        return len(data) > 10_000 and next(pieces) == 20

    with Balancer([urlsplit(service.url).port], breaks_once) as balancer:
        client, run = (AsyncClient, asyncio.run) if is_async else (Client, lambda result: result)
        client = client(balancer.url, service.api_key)
        run(client.queues())
        tracemalloc.start()
        goal = run(client.wait(run(client.submit(plan=plan, files=tmp_path / "large.bin")).id))
        [saved] = run(client.save_files(goal.id, tmp_path / "out"))
        archive = run(client.export(goal.id, tmp_path / "goal.zip"))
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert saved.read_bytes() == content[::-1] and [*saved.parent.iterdir()] == [saved]
    assert next(pieces) > 20 and archive.stat().st_size > len(content) and peak < len(content) / 2


def test_a_file_that_changes_while_it_is_sent_is_named(service, tmp_path):
    (path := tmp_path / "notes.txt").write_text("first version")
    with Client(service.url, service.api_key) as client:
        client._http.event_hooks["request"].append(lambda request: request.method == "PUT" and path.write_text("cut"))
        with pytest.raises(InvalidInput, match=r"notes\.txt changed while it was being sent"):
            client.submit("Read it", files=path)


def test_the_commands_that_talk_to_a_service_need_nothing_that_windows_lacks(service, tmp_path):
    (tmp_path / "plan.json").write_text(
        json.dumps({"tasks": [echo_task("a", "Müller")], "description": "Greet Müller"})
    )
    commands = [
        "run|--plan|plan.json|--files|.|--out|out|--label|team=north, east|--label|who=[a b]",
        "list|--label|team=north, east|--label|who=[a b]|--search|muller|--since|2020-01-01|--until|2900-01-01",
        "list|--label|team=north",
        "list|--search|muller|--until|2020-01-01",
        *["requests", "queues", "recipes|list", "schedules|list", "keys|list", "init|new", "up", "worker|--role|x"],
    ]
    variables = {**os.environ, "GOALGRAPH_URL": service.url, "GOALGRAPH_API_KEY": service.api_key}
    variables["GOALGRAPH_HOME"] = str(tmp_path / "home")
    done = subprocess.run(
        [sys.executable, "-c", AS_ON_WINDOWS, *commands], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert done.stdout.endswith(f"{[0] * 10 + [2, 2]}\n"), done.stderr
    assert done.stdout.count("Greet Müller") == 1 and "on Windows goalgraph is a client only" in done.stderr
