"""Old and new workers side by side, a role that is removed, and messages with fields that are not known."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from goalgraph.testing import call
from tests.support import Service, agent_task, eventually, tool_task
from tests.system.faults.stacks import extra_worker, is_ready, start_worker

OLD = """
from goalgraph import tool

@tool(effect="pure")
def greet(name: str) -> str:
    return f"hello {name}"
"""
NEW = """
from goalgraph import tool

@tool(effect="pure")
def greet(name: str, word: str = "hello") -> str:
    return f"{word} {name}"

@tool(effect="pure")
def wave() -> str:
    return "waved"
"""


def write_config(folder, name, tools, more=""):
    path = folder / f"{name}.toml"
    path.write_text(
        f'lease_seconds = 2\ntool_modules = ["{name}_tools"]\n[roles.tester]\ntools = {json.dumps(tools)}\n{more}'
    )
    return path


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """With the new settings, and no worker for `tester`."""
    folder = tmp_path_factory.mktemp("deploy")
    (folder / "old_tools.py").write_text(OLD)
    (folder / "new_tools.py").write_text(NEW)
    write_config(folder, "old", ["greet"])
    with Service(write_config(folder, "new", ["greet", "wave"], "[roles.leaving]\n"), roles=["writer"]) as service:
        service.versions = folder
        yield service


@contextmanager
def worker(service, version):
    def workers():
        return next(each.workers for each in service.client.queues() if each.role == "tester")

    before = workers()
    start_worker(service, name := f"{version}.1", "tester", GOALGRAPH_CONFIG=str(service.versions / f"{version}.toml"))
    try:
        eventually(lambda: workers() > before)
        yield
    finally:
        service.supervisor.stop([name], 10)


def test_each_task_goes_to_a_worker_that_can_run_it_or_waits_for_one(service):
    tasks = [
        tool_task("plain", "greet", args={"name": "Ann"}),
        tool_task("worded", "greet", args={"name": "Ann", "word": "hi"}),
        tool_task("waving", "wave"),
        agent_task("agent", "Wave"),
    ]
    service.model.on_task("Wave", lambda asked: "done" if "waved" in str(asked) else call("wave"))
    expected = {"plain": "hello Ann", "worded": "hi Ann", "waving": "waved", "agent": "done"}
    with worker(service, "old"):
        early = service.submit(tasks[0], tasks[2])
        [wait] = eventually(lambda: service.client.get(early.id).waits)
        assert str(wait) == "waits for a worker that has the tool wave"
        with worker(service, "new"):
            assert service.settle(early).state == "succeeded"
    with worker(service, "new"), worker(service, "old"):  # The last to start does not decide the schema.
        goals = [service.submit(*tasks) for _ in range(10)]
        assert [service.settle(goal).result for goal in goals] == [expected] * 10
    assert {task.attempts for goal in goals for task in service.client.tasks(goal.id)} == {1}


def test_the_open_tasks_of_a_removed_role_fail_with_the_reason(service):
    first = {"id": "first", "wait": {"signal": "go"}}
    each = agent_task("each", "Work", role="leaving", for_each="${first.payload}")
    ready, later = service.submit(agent_task("a", "Work", role="leaving")), service.submit(first, each)
    with service.stopped("serve"):
        write_config(service.versions, "new", ["greet", "wave"])
    eventually(lambda: is_ready(service.deployment.port))
    service.client.signal(later.id, "go", [1, 2])
    for goal in map(service.settle, (ready, later)):
        assert goal.state == "failed" and "'leaving' is no longer in the service's settings" in goal.reason.message


def with_more_fields(data, key=None):
    """As a later version might send it. Under these keys stand users' data, or mappings by name."""
    if isinstance(data, list):
        return [with_more_fields(each) for each in data]
    if not isinstance(data, dict) or key in ("args", "inline", "context", "parameters", "returns", "toolsets"):
        return data
    by_name = ("inputs", "variables", "tools", "layer", "writes", "arguments", "outside", "origins", "shown")
    more = {} if key in by_name else {"from_later_on": 1}
    return {name: with_more_fields(each, name) for name, each in data.items()} | more


class _Translator(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = with_more_fields(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        reply = httpx2.post(
            self.server.target + self.path, json=sent, headers={"Authorization": self.headers["Authorization"]}
        )
        body = json.dumps(with_more_fields(reply.json())).encode()
        self.send_response(reply.status_code)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def test_each_side_passes_over_what_a_later_version_adds_to_its_messages(service):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Translator) as translator:
        translator.target = service.url
        threading.Thread(target=translator.serve_forever, daemon=True).start()
        with extra_worker(service, "tester", url=f"http://127.0.0.1:{translator.server_port}"):
            greeting = tool_task("b", "greet", args={"name": "${a}"}, checks=[{"expr": "size(output) > 0"}])
            assert service.run(tool_task("a", "wave"), greeting, result="${b}").result == "hello waved"
        translator.shutdown()
