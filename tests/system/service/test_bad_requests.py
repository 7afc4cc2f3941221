import json
import socket
from urllib.parse import urlsplit

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.support import echo_task
from tests.system.service.shared import plan
from tests.system.service.test_routes import ROUTES

EXAMPLES = 4
ODD_BODIES = [
    b"\xff\xfe\xfd",
    b"null",
    b"[]",
    b"[" * 100_000,
    b'{"goal": NaN}',
    b'{"goal": "\\ud800"}',
    b'{"name": "\\u0000", "by": "\\u0000", "note": "\\u0000", "goal": "\\u0000"}',
    b'{"priority": 1' + b"0" * 5_000 + b"}",
    b'{"plan": 1}',
    b'{"plan": {"tasks": [1]}}',
]


def assert_problem(reply):
    assert 400 <= reply.status_code < 500, f"{reply.request.url}: {reply.text}"
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == reply.status_code


def connect(service, request_line, *headers, receive_bytes=None):
    connection = socket.socket()
    if receive_bytes:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_bytes)
    connection.settimeout(60)
    connection.connect(("127.0.0.1", urlsplit(service.url).port))
    lines = [f"{request_line} HTTP/1.1", "Host: test", f"Authorization: Bearer {service.api_key}", *headers]
    connection.sendall("\r\n".join([*lines, "", ""]).encode())
    return connection


@pytest.fixture(scope="module")
def fuzzed(shared):
    """A tenant of its own, with a goal that has ended."""
    client = shared.client_of("fuzzed")
    yield client, client.submit(plan=plan(echo_task("a"))).wait()
    for goal in client.list(limit=None):
        client.cancel(goal.id)


def test_requests_made_from_the_openapi_document_get_replies_that_fit_it(shared, fuzzed):
    client, goal = fuzzed
    schema = schemathesis.openapi.from_url(f"{shared.url}/openapi.json")
    schemathesis.serializer.alias("application/x-tar", "application/octet-stream")
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 25

    @seed(7)
    @settings(
        max_examples=EXAMPLES, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=HealthCheck
    )
    @given(data=st.data())
    def check(operation, mode, data):
        case = data.draw(operation.as_strategy(generation_mode=mode))
        if operation.path.startswith("/v1/goals/{id}") and operation.method.lower() == "get":
            case.path_parameters["id"] = goal.id
        reply = case.call(headers={"Authorization": f"Bearer {client.key}"})
        case.validate_response(reply, checks=[not_a_server_error, response_schema_conformance])

    for operation in operations:
        check(operation, schemathesis.GenerationMode.POSITIVE)
        if operation.body or operation.query:
            check(operation, schemathesis.GenerationMode.NEGATIVE)


def test_odd_ids_cursors_and_bodies_never_get_a_500(shared, fuzzed):
    client, goal = fuzzed
    with shared.http(client.key) as tenant, shared.http() as operator:
        for method, route in ROUTES:
            http, replies = operator if route.startswith("/worker") else tenant, []
            for name in ("%00", "%ff%fe", "x" * 3_000):
                for first in (name, goal.id) if method == "GET" else (name,):
                    path = route.format_map(_Names(name, id=first))
                    query = "&".join(f"{key}={name}" for key in ("goal", "task", "file", "label", "name"))
                    replies += [http.request(method, f"{path}?{each}") for each in (query, f"cursor={name}")]
            if method in ("POST", "PUT"):
                path = route.format_map(_Names("a", id=goal.id))
                replies += [http.request(method, path, content=body) for body in ODD_BODIES]
            for reply in replies:
                if not reply.is_success:
                    assert_problem(reply)
        assert_problem(tenant.get("/v1/goals", params={"cursor": "not one"}))
        assert_problem(tenant.get("/v1/nowhere"))
        assert_problem(tenant.patch("/v1/goals"))


class _Names(dict):
    def __init__(self, default, **names):
        super().__init__(names)
        self.default = default

    def __missing__(self, _):
        return self.default


@pytest.mark.parametrize("request_line", ["POST /v1/goals", f"PUT /v1/blobs/{'0' * 64}", "POST /v1/keys"])
def test_a_body_past_the_limit_is_refused_before_any_of_it_is_sent(shared, request_line):
    with connect(shared, request_line, "Content-Length: 3000000000") as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_body_of_unknown_length_is_refused_at_the_limit(shared):
    with connect(shared, "POST /v1/keys", "Transfer-Encoding: chunked") as connection:
        connection.sendall(b"%x\r\n%b\r\n" % (1_000_001, b" " * 1_000_001))
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_client_that_hangs_up_midway_is_no_error_of_the_service(shared):
    with connect(shared, "POST /v1/goals", "Content-Length: 100", "Expect: 100-continue") as connection:
        assert connection.recv(12) == b"HTTP/1.1 100"
    assert shared.run(echo_task("a")).state == "succeeded"
    assert "ClientDisconnect" not in shared.logs()


def test_readers_that_never_read_their_events_hold_nothing_up(shared):
    goal = shared.submit(echo_task("a", gate="readers"), echo_task("b", needs=["a"]))
    # Far more than the sockets' buffers hold, numbered after any real event.
    body = json.dumps({"id": 1_001, "type": "filler", "at": 0, "data": {"text": "x" * 6_000_000}})
    shared.sql("INSERT INTO events (goal_id, id, body) VALUES (:goal, 1001, :body)", goal=goal.id, body=body)
    # More readers than the service has database connections or threads.
    readers = [connect(shared, f"GET /v1/goals/{goal.id}/events", receive_bytes=1_024) for _ in range(20)]
    try:
        assert {reader.recv(12) for reader in readers} == {b"HTTP/1.1 200"}
        assert all(reader.recv(1_000) for reader in readers)
    finally:
        shared.sql("DELETE FROM events WHERE goal_id = :goal AND id > 1000", goal=goal.id)
    shared.open_gate("readers")
    assert goal.wait(60).state == "succeeded"
    for reader in readers:
        reader.close()
