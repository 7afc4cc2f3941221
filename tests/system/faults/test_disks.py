"""One SQLite file, and a disk that takes no more."""

from contextlib import contextmanager

import psutil
import pytest

from tests.support import echo_task, eventually, tool_task


@contextmanager
def full_disk(service):
    """To `serve`, which can then write to no file."""
    if not hasattr(psutil, "RLIMIT_FSIZE"):
        pytest.skip("another process's limits can be set only on Linux")
    serve = psutil.Process(service.pid("serve"))
    soft, hard = serve.rlimit(psutil.RLIMIT_FSIZE)
    serve.rlimit(psutil.RLIMIT_FSIZE, (0, hard))
    try:
        yield
    finally:
        serve.rlimit(psutil.RLIMIT_FSIZE, (soft, hard))


def test_a_second_serve_on_the_same_sqlite_file_is_refused_with_the_reason(service):
    second = service.run_command("serve")
    assert second.returncode == 2 and "SQLite takes only one" in second.stderr


def test_a_full_disk_refuses_new_goals_and_loses_no_running_one(service):
    large = {"value": ["${seed}"] * 3, "gate": "full"}
    running = service.submit(echo_task("seed", "x" * 5_000), tool_task("a", "echo", args=large), result="${a}")
    eventually(lambda: len(service.calls(running)) == 2)
    before, plan = [each.id for each in service.client.list()], {"tasks": [echo_task("a")]}
    with full_disk(service), service.http() as http:
        service.open_gate("full")
        without_blob = http.post("/v1/goals", json={"plan": plan, "files": {"a.txt": "never stored"}})
        without_row = http.post("/v1/goals", json={"plan": plan})
        readiness = http.get("/readyz")
    assert readiness.status_code == 503 and "takes no more" in readiness.json()["detail"]
    assert (without_blob.status_code, without_row.status_code) == (503, 503)
    assert "cannot store a blob" in without_blob.json()["detail"]
    assert [each.id for each in service.client.list()] == before
    assert (service.settle(running).result, len(service.calls(running))) == (["x" * 5_000] * 3, 2)
