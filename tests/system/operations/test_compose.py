"""docker-compose.yml, as Compose reads it. No image is built: its services run as local processes."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx2
import pytest
import yaml

from goalgraph import ApiError, Client
from goalgraph_shared.contracts.roles import BUILTIN_ROLES
from goalgraph_shared.process.addresses import available_port
from tests.support import eventually, require, tool_task
from tests.system.operations.machine import ROOT, wait_for_workers

SECRETS = {
    name: f"{name.lower().replace('_', '')}0123456789abcdef"
    for name in (
        "POSTGRES_PASSWORD",
        "REDIS_PASSWORD",
        "GOALGRAPH_ADMIN_KEY",
        "GOALGRAPH_WORKER_KEY",
        "GOALGRAPH_FLOWER_PASSWORD",
    )
}


def compose_config(variables):
    has_plugin = (
        shutil.which("docker") and not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode
    )
    require(has_plugin or shutil.which("docker-compose"), "Docker Compose")
    program = [*(["docker", "compose"] if has_plugin else ["docker-compose"]), "config"]
    environment = {"PATH": os.environ["PATH"], **variables}
    with tempfile.TemporaryDirectory() as folder:  # Away from a developer's own `.env`.
        shutil.copy(ROOT / "docker-compose.yml", folder)
        return subprocess.run(program, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    config = compose_config(SECRETS)
    assert config.returncode == 0, config.stderr
    return yaml.safe_load(config.stdout)["services"]


def test_no_secret_has_a_default():
    uses = re.findall(r"\$\{(\w*(?:KEY|PASSWORD))(:?.)", (ROOT / "docker-compose.yml").read_text())
    assert set(uses) == {(name, ":?") for name in SECRETS}
    refused = compose_config({})
    assert refused.returncode and "set it in .env" in refused.stderr


def test_only_the_api_and_flower_are_published_and_nothing_runs_as_root(services):
    assert set(services) == {"postgres", "redis", "serve", "flower", *BUILTIN_ROLES}
    published = {name: each["ports"] for name, each in services.items() if "ports" in each}
    assert set(published) == {"serve", "flower"}
    assert all("127.0.0.1" in str(port) for ports in published.values() for port in ports)
    image_user = re.findall(r"^USER (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[-1]
    for each in services.values():
        assert each.get("user", image_user if "build" in each else "root") not in ("root", "0")
        assert each["healthcheck"]["test"] and "container_name" not in each


def test_workers_can_neither_reach_the_database_nor_act_as_admin(services):
    for role in BUILTIN_ROLES:
        held = {name for name, secret in SECRETS.items() if secret in str(services[role])}
        assert held == {"REDIS_PASSWORD", "GOALGRAPH_WORKER_KEY"}
        assert not set(services[role]["networks"]) & set(services["postgres"]["networks"])


def test_the_services_start_in_any_order_become_healthy_and_run_a_goal(services, machine, postgres):
    require(shutil.which("redis-server"), "Redis")
    ports = {port: str(available_port()) for port in ("8750", "5555", "6379")}
    database_url, folder = postgres.new_database(), shutil.copytree(ROOT / "deploy", machine.folder / "deploy")

    def local(text):
        """Containers' names and ports become loopback's."""
        if text.startswith("postgresql://"):
            return database_url
        text = re.sub(r"(?<=[/@])(serve|redis)(?=:)|0\.0\.0\.0", "127.0.0.1", text).replace("$$", "$")
        return re.sub(r"\b(8750|5555|6379)\b", lambda found: ports[found[0]], text)

    def variables(name):
        (home := machine.folder / name).mkdir(exist_ok=True)
        given = {key: local(value) for key, value in services[name]["environment"].items() if value is not None}
        return {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "GOALGRAPH_HOME": str(home), **given}

    def start(name):
        loopback_only = " --bind 127.0.0.1" if name == "redis" else ""
        *program, last = map(local, services[name]["command"])
        return machine.spawn([*program, last + loopback_only], folder, **variables(name))

    def is_healthy(name):
        kind, *program = map(local, services[name]["healthcheck"]["test"])
        program = ["sh", "-c", *program] if kind == "CMD-SHELL" else program
        return subprocess.run(program, env=variables(name), capture_output=True).returncode == 0

    started = {name: start(name) for name in (*BUILTIN_ROLES, "flower", "serve")}
    with Client(local("http://serve:8750"), SECRETS["GOALGRAPH_ADMIN_KEY"]) as client:
        for role in BUILTIN_ROLES:
            wait_for_workers(client, role, 1)
        goal = client.submit(plan={"tasks": [tool_task("a", "calculate", role="analyst", args={"expression": "6*7"})]})
        assert not any(map(is_healthy, ("redis", "serve", "analyst")))
        start("redis")
        assert goal.wait(120).result == {"a": 42}
        with pytest.raises(ApiError, match="--scale analyst=N"):
            client.scale("analyst", 2)
    for name in ("redis", *started):
        eventually(lambda name=name: is_healthy(name))
    login = ("admin", SECRETS["GOALGRAPH_FLOWER_PASSWORD"])
    assert 'id="analyst"' in httpx2.get(local("http://127.0.0.1:5555/broker"), auth=login, timeout=30).text
    with Client(client.url, SECRETS["GOALGRAPH_WORKER_KEY"]) as as_worker, pytest.raises(ApiError, match="scope"):
        as_worker.list()
    for process in started.values():
        process.terminate()
    assert {name: process.wait(60) for name, process in started.items()} == dict.fromkeys(started, 0)
