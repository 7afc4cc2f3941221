"""The service in network namespaces of the test's own, which have no route to anything else."""

import ctypes
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2
import psutil

from goalgraph import Client
from goalgraph.local.deployment import command
from goalgraph.testing import ScriptedModel, call, finish, propose
from tests.support import agent_task, echo_task, eventually, require, tool_task
from tests.system.operations.machine import Machine, is_alive, wait_for_workers


def new_network(machine):
    """The id of a process that holds a new network namespace."""
    works = shutil.which("ip") and subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode == 0
    require(works, "iproute2, with the right to make network namespaces,")
    holder = machine.spawn(["unshare", "--net", "sleep", "infinity"])
    eventually(lambda: psutil.Process(holder.pid).name() == "sleep")
    with inside(holder.pid):
        ip("link set lo up")
    return holder.pid


@contextmanager
def inside(network):
    """Move this thread, and so the sockets and processes that it makes."""
    setns = ctypes.CDLL(None).setns
    with Path("/proc/thread-self/ns/net").open() as before, Path(f"/proc/{network}/ns/net").open() as wanted:
        assert setns(wanted.fileno(), 0) == 0
        try:
            yield
        finally:
            assert setns(before.fileno(), 0) == 0


def ip(arguments):
    subprocess.run(["ip", *arguments.split()], check=True)


def packets_with_no_route(network):
    names, values = Path(f"/proc/{network}/net/snmp").read_text().splitlines()[:2]
    return int(dict(zip(names.split(), values.split(), strict=True))["OutNoRoutes"])


def test_up_needs_no_route_out_and_no_redis_and_leaves_no_process_when_killed(machine):
    network = new_network(machine)
    with inside(network), ScriptedModel() as model:
        model.on_goal("six times seven", propose(agent_task("sum", "Multiply", role="analyst"), result="${sum}"))
        model.on_task("Multiply", call("calculate", expression="6 * 7"), lambda asked: finish(asked.last))
        (no_programs := machine.folder / "bin").mkdir()
        up = machine.start("up", PATH=str(no_programs), GOALGRAPH_MODEL="scripted", GOALGRAPH_MODEL_URL=model.url)
        machine.wait_for_up(up)
        assert "stand-in" in machine.log()
        with machine.client() as client:
            goal = client.submit("What is six times seven?").wait(120)
        assert "42" in goal.result
        login = ("admin", machine.home.secret("flower.password"))
        with httpx2.Client(base_url="http://127.0.0.1:5555", auth=login, timeout=30, trust_env=False) as flower:
            eventually(lambda: f"goal {goal.id} task sum: succeeded" in flower.get("/api/tasks").text)
            assert 'id="reviewer"' in flower.get("/broker").text
    assert packets_with_no_route(network) == 0

    family = psutil.Process(up.pid).children(recursive=True)
    up.kill()
    eventually(lambda: not any(is_alive(each.pid) for each in family))
    assert machine.home.running() is None


def start_remote_worker(host, server, hub, number):
    """On a network of its own, and with an empty folder in place of the server's."""
    network = new_network(host)
    with inside(hub):
        ip(f"link add link{number} type veth peer name eth0 netns {network}")
        ip(f"address add 10.0.{number}.1/24 dev link{number}")
        ip(f"link set link{number} up")
    with inside(network):
        ip(f"address add 10.0.{number}.2/24 dev eth0")
        ip("link set eth0 up")
        hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(server.folder)]
        return host.spawn(
            [*hide, *command("worker", "--role", "tester", "--concurrency", "1")],
            GOALGRAPH_URL=f"http://10.0.{number}.1:8750",
            GOALGRAPH_BROKER_URL=f"redis://:secret@10.0.{number}.1:6379/0",
            GOALGRAPH_API_KEY="worker-key-of-the-test",
        )


def test_a_goal_ends_when_one_of_two_remote_workers_is_cut_off(machine, tmp_path_factory):
    hub = new_network(machine)
    (files := machine.folder / "files").mkdir()
    (files / "note.txt").write_text("only on the server")
    with Machine(tmp_path_factory.mktemp("far")) as far, Machine(tmp_path_factory.mktemp("near")) as near, inside(hub):
        worker = start_remote_worker(far, machine, hub, 1)
        start_remote_worker(near, machine, hub, 2)
        machine.start_redis("--bind", "0.0.0.0", "--requirepass", "secret", port=6379)
        machine.start(
            *("serve", "--host", "0.0.0.0"),
            GOALGRAPH_BROKER_URL="redis://:secret@127.0.0.1:6379/0",
            GOALGRAPH_WORKER_KEY="worker-key-of-the-test",
            GOALGRAPH_LEASE_SECONDS="3",
        )
        with Client("http://127.0.0.1:8750", machine.home.secret("admin.key")) as client:
            wait_for_workers(client, "tester", 2)
            assert list(Path(f"/proc/{worker.pid}/root{machine.folder}").iterdir()) == []
            tasks = [echo_task(name, name, gate="go") for name in "ab"]
            tasks.append(tool_task("note", "read_file", args={"path": "note.txt"}, needs=["a", "b"]))
            goal = client.submit(plan={"tasks": tasks, "result": "${a} ${b} ${note}"}, files=files)
            eventually(lambda: far.calls(goal) and near.calls(goal))
            ip("link set link1 down")
            for host in (far, near):
                host.open_gate("go")
            assert goal.wait(120).result == "a b only on the server"
            lost = client.task(goal.id, far.calls(goal)[0]["task"])
            assert (lost.attempt_log[0].outcome, lost.attempt_log[-1].outcome) == ("lost", "succeeded")
            wait_for_workers(client, "tester", 1)
            ip("link set link1 up")
            wait_for_workers(client, "tester", 2)
