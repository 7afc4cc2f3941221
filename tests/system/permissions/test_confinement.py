"""Each sandbox, against files, listeners and processes that the test has set up."""

import socket
import subprocess
import sys
import uuid

import psutil
import pytest

from goalgraph_shared.settings import Settings
from goalgraph_shared.settings.tables import SandboxSettings
from goalgraph_shared.toolkit import ToolError
from goalgraph_workers.sandbox import launcher, probe
from goalgraph_workers.sandbox.environment import Environment
from goalgraph_workers.sandbox.launcher import Abandoned, launch, scratch_folder
from tests.support import eventually, require


@pytest.fixture(params=["bubblewrap", "landlock"])
def kind(request):
    require(probe(Settings(sandbox={"kind": request.param})).kind, request.param)
    return request.param


def run(kind, *command, **limits):
    command = command if len(command) > 1 else ("/bin/sh", "-c", *command)
    with scratch_folder() as scratch:
        return launch(kind, list(command), scratch, Environment.of_worker(), SandboxSettings(**limits))


def python(kind, code, **limits):
    return run(kind, sys.executable, "-S", "-c", code, **limits)


def unique_sleep():
    return f"60.{uuid.uuid4().int % 10**12}"


def sleepers(seconds):
    return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", seconds]]


def test_a_command_works_in_its_own_folders(kind):
    ending = run(kind, 'mkdir a; echo hi >a/b; mv a/b "$TMPDIR"; cat "$TMPDIR/b"; echo no >/dev/stderr; exit 3')
    assert (ending.exit_code, ending.stdout, ending.stderr, ending.limit) == (3, "hi\n", "no\n", None)
    assert python(kind, "import asyncio; print(asyncio.run(asyncio.to_thread(abs, -2)))").stdout == "2\n"


def test_duckdb_starts(kind):
    ending = run(kind, sys.executable, "-c", "import duckdb; print(duckdb.sql('select 42').fetchall())")
    assert ending.stdout == "[(42,)]\n", ending.stderr


def test_files_outside_can_be_neither_read_nor_changed(kind, tmp_path):
    private = tmp_path / "private.txt"
    private.write_text("hidden words")
    reading = f"cat {private}; cat ../../../..{private}; ln -s {private} a; cat a; ln {private} b; cat b; ls {tmp_path}"
    assert "hidden words" in run("unconfined", reading).stdout
    assert run(kind, reading).stdout == ""
    run(kind, f"echo x >{private}; truncate -s 0 {private}; rm {private}; echo x >{tmp_path}/new")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("private.txt", "hidden words")]


def test_a_shared_folder_is_read_only(kind, tmp_path):
    (tmp_path / "list").write_text("words")
    environment = Environment.of_role(Settings(sandbox={"read_only": str(tmp_path)}), None)
    with scratch_folder() as scratch:
        command = ["/bin/sh", "-c", f"echo x >{tmp_path}/list; cat {tmp_path}/list"]
        assert launch(kind, command, scratch, environment, SandboxSettings()).stdout == "words"


def test_a_folder_that_holds_the_workers_keys_is_not_shared(tmp_path):
    with pytest.raises(ToolError, match="holds the worker's keys"):
        Environment.of_role(Settings(home=tmp_path / "home"), str(tmp_path))
    with pytest.raises(ToolError, match="does not have"):
        Environment.of_role(Settings(), str(tmp_path / "missing"))


def test_the_workers_variables_stay_outside(kind, monkeypatch):
    monkeypatch.setenv("BANK_KEY", "hidden words")
    shown = run(kind, "env").stdout
    assert "PATH=" in shown and "hidden words" not in shown


@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
@pytest.mark.parametrize("style", ["SOCK_STREAM", "SOCK_DGRAM"])
def test_a_listener_outside_hears_nothing(kind, family, style, tmp_path):
    with socket.socket(getattr(socket, family), getattr(socket, style)) as listener:
        listener.bind(("127.0.0.1", 0) if family == "AF_INET" else str(tmp_path / "s"))
        listener.setblocking(False)
        if style == "SOCK_STREAM":
            listener.listen()
        hear = (lambda: listener.accept()[0].close()) if style == "SOCK_STREAM" else lambda: listener.recv(9)
        code = (
            f"from socket import *; s = socket({family}, {style}); s.connect({listener.getsockname()!r}); s.send(b'x')"
        )
        python(kind, code)
        with pytest.raises(BlockingIOError):
            hear()
        python("unconfined", code)
        hear()


@pytest.mark.parametrize(
    ("code", "limits"),
    [
        ("import time; time.sleep(60)", {"seconds": 0.3}),
        ("import os, time; [os.fork() for _ in range(3)]; time.sleep(60)", {"processes": 4}),
        ("import os, time; os.fork(); held = b'x' * 40_000_000; time.sleep(60)", {"memory_bytes": 70_000_000}),
        ("for _ in range(200): print('x' * 1_000_000)", {"output_bytes": 100}),
    ],
)
def test_a_command_is_stopped_at_each_limit(kind, code, limits):
    ending = python(kind, code, **limits)
    assert (ending.exit_code, [ending.limit]) == (137, list(limits))


def test_one_large_allocation_or_file_fails_at_once(kind):
    assert "MemoryError" in python(kind, "b'x' * 200_000_000", memory_bytes=70_000_000).stderr
    assert run(kind, "head -c 9000 /dev/zero >big; wc -c <big", file_bytes=1_000).stdout.strip() == "1000"


def test_long_output_keeps_its_start_and_its_end(kind):
    shown = run(kind, "seq 100000", output_bytes=100).stdout
    assert shown.startswith("1\n2\n") and shown.endswith("\n100000\n") and "588,795 bytes left out" in shown


def test_a_detached_process_ends_with_its_command(kind):
    seconds = unique_sleep()
    assert run(kind, f"setsid sh -c 'touch up; exec sleep {seconds}' & until [ -e up ]; do :; done").exit_code == 0
    assert sleepers(seconds) == []


def test_a_command_that_no_one_waits_for_is_killed(kind):
    seconds = unique_sleep()
    with scratch_folder() as scratch, pytest.raises(Abandoned):
        command = ["/bin/sh", "-c", f"sleep {seconds}"]
        launch(kind, command, scratch, Environment.of_worker(), SandboxSettings(), lambda: bool(sleepers(seconds)))
    assert sleepers(seconds) == []


def test_a_command_ends_when_its_worker_is_killed():
    seconds = unique_sleep()
    code = f"""
from goalgraph_workers.sandbox.launcher import *
with scratch_folder() as scratch:
    launch("unconfined", ["sleep", "{seconds}"], scratch, Environment.of_worker(), SandboxSettings())
"""
    with subprocess.Popen([sys.executable, "-c", code]) as worker:
        eventually(lambda: sleepers(seconds))
        worker.kill()
    eventually(lambda: not sleepers(seconds), 20)


def test_landlock_stands_in_where_bubblewrap_cannot_start(tmp_path, monkeypatch):
    require(probe(Settings(sandbox={"kind": "landlock"})).kind, "landlock")
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(launcher, "_fault", launcher._fault.__wrapped__)
    assert probe(Settings()).kind == "landlock"
    found = probe(Settings(sandbox={"kind": "bubblewrap"}))
    assert found.kind is None and "No permissions" in found.reason and "user namespaces" in found.remedy


def test_nothing_runs_unconfined_unless_the_settings_say_so(monkeypatch):
    monkeypatch.setattr(launcher, "_fault", lambda kind: "needs Linux")
    assert probe(Settings()).kind is None
    assert probe(Settings(sandbox={"kind": "unconfined"})).kind == "unconfined"
