"""Real workers and Redis, and a model that is overloaded or away."""

from http.server import ThreadingHTTPServer
from threading import Thread

import pytest

from goalgraph.testing import HttpFault
from goalgraph_shared.process.addresses import available_port
from tests.support import Service, agent_task, eventually, tool_task


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    config = tmp_path_factory.mktemp("outages") / "goalgraph.toml"
    config.write_text(f"""
        [roles.tester]
        tools = ["calculate"]
        concurrency = 2

        [roles.lost]
        model = "mistyped"

        [models.mistyped]
        url = "http://127.0.0.1:{available_port()}/v1"
    """)
    with Service(config, roles=["tester", "lost"]) as service:
        service.model._server.RequestHandlerClass.protocol_version = "HTTP/1.0"  # No connection outlives the server.
        yield service


def waiting(service, goals):
    return all(service.client.get(each.id).waits for each in goals)


def test_many_goals_ride_out_an_overload_with_few_calls_and_no_slot(service):
    service.model.on_task("", HttpFault(529, "Overloaded"))
    goals = [service.submit(*(agent_task(name, "Answer") for name in "abcd")) for _ in range(5)]
    eventually(lambda: waiting(service, goals))
    assert service.run(tool_task("a", "calculate", args={"expression": "6*7"}), result="${a}").result == 42
    # Each goal has now been turned away more often than the default retries allow.
    eventually(lambda: all(max(task.attempts for task in service.client.tasks(each.id)) > 4 for each in goals), 90)
    attempts = sum(task.attempts for each in goals for task in service.client.tasks(each.id))
    assert len(service.model.calls) < attempts
    service.model.on_task("", "Back")
    assert [service.settle(each).state for each in goals] == ["succeeded"] * 5


def test_a_server_that_restarts_is_waited_for(service):
    service.model.on_task("", "Here")
    assert service.run(agent_task("a", "Answer")).state == "succeeded"
    old = service.model._server
    service.model.close()
    goal = service.submit(agent_task("a", "Answer"), result="${a}")
    [wait] = eventually(lambda: service.client.get(goal.id).waits)
    assert "cannot reach" in wait.reason
    service.model._server = ThreadingHTTPServer(old.server_address, old.RequestHandlerClass)
    Thread(target=service.model._server.serve_forever, daemon=True).start()
    assert service.settle(goal).result == "Here"


def test_an_address_that_has_never_answered_is_not_waited_for(service):
    assert service.run(agent_task("a", "Answer", role="lost")).reason.code == "model_unreachable"
