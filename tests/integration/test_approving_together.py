"""The requests of one `for_each`, approved together through the client and at a terminal."""

import os
import pty
import subprocess
from contextlib import contextmanager

import pytest

from goalgraph import ApiError, Client, InvalidInput
from goalgraph.local.deployment import command
from tests.support import echo_task, eventually, tool_task


def payments(id, amounts):
    listing = echo_task(f"{id}_amounts", amounts)
    return listing, tool_task(id, "charge", args={"cents": "${item}"}, for_each=f"${{{id}_amounts}}")


def open_requests(service, goal, count):
    """By their tasks' ids."""
    eventually(lambda: len(service.client.requests(goal.id)) == count)
    return {request.task: request for request in service.client.requests(goal.id)}


def charged(service, goal):
    return sorted(each["cents"] for each in service.calls(goal, "charge"))


def test_only_the_named_requests_are_approved_and_each_has_its_own_decision(service):
    goal = service.submit(*payments("pay", [10, 11, 12, 13]))
    requests = open_requests(service, goal, 4)
    assert {request.for_each for request in requests.values()} == {"pay"}
    first, second, rejected, unnamed = (requests[f"pay[{number}]"].id for number in range(4))
    outcome = service.client.approve_together([first, second, first], by="ada", note="both checked")
    assert (outcome.approved, outcome.already_closed) == ([first, second], {})
    assert service.client.approve_together([first, second], by="ada", note="both checked") == outcome
    eventually(lambda: charged(service, goal) == [10, 11])
    assert {request.id for request in service.client.requests(goal.id)} == {rejected, unnamed}
    with service.http() as http:
        decided = http.get("/v1/requests", params={"goal": goal.id, "state": "decided"}).json()["items"]
    assert [(each["by"], each["decided_by"], each["note"]) for each in decided] == [
        ("ada", "admin", "both checked")
    ] * 2

    service.client.reject(rejected)
    late = service.client.approve_together([first, rejected], by="bob")
    assert (late.approved, late.already_closed) == ([], {first: "approved", rejected: "rejected"})
    assert charged(service, goal) == [10, 11]


def test_a_list_that_does_not_fit_approves_nothing(service):
    goal = service.submit(*payments("pay", [1]), *payments("tip", [2]), echo_task("alone", approval=True))
    ids = {task: request.id for task, request in open_requests(service, goal, 3).items()}
    for other, message in [(ids["tip[0]"], "pay and tip"), (ids["alone"], "by itself"), ("g_0.r1", "several goals")]:
        with pytest.raises(InvalidInput, match=message):
            service.client.approve_together([ids["pay[0]"], other])
    with pytest.raises(ApiError, match="never existed"):
        service.client.approve_together([ids["pay[0]"], f"{goal.id}.r4"])
    with pytest.raises(InvalidInput, match="requests"):
        service.client.approve_together([])
    reader = service.client.create_key("reader-of-lists", scopes=["read"]).key
    with Client(service.url, reader) as client, pytest.raises(ApiError, match="approve"):
        client.approve_together([ids["pay[0]"]])
    assert len(service.client.requests(goal.id)) == 3


@contextmanager
def terminal(service, *arguments):
    """Gives the process, and a function that waits for a prompt, replies, and returns what was shown."""
    ours, theirs = pty.openpty()
    variables = {**os.environ, "GOALGRAPH_URL": service.url, "GOALGRAPH_API_KEY": service.api_key, "TERM": "dumb"}

    def reply(prompt, text, meanwhile=lambda: None):
        shown = b""
        while prompt.encode() not in shown:
            shown += os.read(ours, 4_096)
        meanwhile()
        os.write(ours, f"{text}\n".encode())
        return shown.decode()

    streams = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.PIPE}
    with subprocess.Popen(command(*arguments), env=variables, text=True, **streams) as process:
        os.close(theirs)
        try:
            yield process, reply
        finally:
            os.close(ours)


def test_a_request_that_opens_while_the_person_reads_is_not_covered(service):
    part = {
        "tasks": [
            echo_task("wait", gate="${inputs.name}"),
            tool_task("send", "charge", args={"cents": 5}, needs=["wait"]),
        ]
    }
    service.open_gate("early")
    pay = {"id": "pay", "for_each": "${gates}", "args": {"name": "${item}"}, "plan": part}
    goal = service.submit(echo_task("gates", ["early", "late"]), pay)
    [early] = open_requests(service, goal, 1).values()

    def open_another():
        service.open_gate("late")
        open_requests(service, goal, 2)

    with terminal(service, "approve", goal.id, "--each", "pay") as (process, reply):
        shown = reply("y to approve the 1 request above", "y", open_another)
        assert process.stdout.read() == "1 request approved\n"
    assert early.id in shown and '"cents": 5' in shown
    [late] = service.client.requests(goal.id)
    assert late.task.startswith("pay[1]")


def test_the_prompt_of_watch_offers_the_rest_of_a_for_each(service):
    goal = service.run(*payments("pay", [21, 22, 23]))
    with terminal(service, "watch", goal.id) as (process, reply):
        reply("a to see all 3 of pay", "y")
        reply("a to see all 2 of pay", "a")
        shown = reply("y to approve the 2 requests above", "y")
        assert process.wait(90) == 0
    assert shown.count("tool: charge") == 2
    assert charged(service, goal) == [21, 22, 23]


def test_without_a_terminal_the_requests_have_to_be_named(service):
    goal = service.run(*payments("pay", [1, 2]))
    refused = service.run_command("approve", goal.id, "--each", "pay")
    assert refused.returncode == 2 and "name the requests" in refused.stderr
    ids = [request.id for request in service.client.requests(goal.id)]
    assert service.run_command("approve", *ids).stdout == "2 requests approved\n"
    assert service.settle(goal).state == "succeeded"
