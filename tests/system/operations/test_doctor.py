import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from goalgraph.cli.doctor import doctor
from goalgraph.local.broker import redis_program
from goalgraph.testing import HttpFault, ScriptedModel, finish, propose
from goalgraph_orchestrator.store.database import Database
from goalgraph_orchestrator.store.schema import migrate
from goalgraph_shared.process.addresses import available_port
from tests.support import echo_task, require
from tests.system.models.providers import KEY, Providers


@pytest.fixture
def examine(tmp_path, monkeypatch, capsys):
    """Run `doctor --json` with these settings. Gives its exit code, and the last finding of each check."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for name in [name for name in os.environ if name.startswith("GOALGRAPH_")]:
        monkeypatch.delenv(name)

    def examine(check_state=False, deep=False, **settings):
        for name, value in {"home": tmp_path / "home", **settings}.items():
            monkeypatch.setenv(f"GOALGRAPH_{name.upper()}", str(value))
        code = doctor(check_state=check_state, deep=deep, as_json=True)
        examine.findings = json.loads(capsys.readouterr().out)["checks"]
        return code, {each["name"]: each for each in examine.findings}

    return examine


def test_a_fresh_machine_passes_and_is_left_as_it_was(examine, tmp_path):
    code, checks = examine()
    assert code == 0 and list(checks) == ["settings", "database", "broker", "models", "tools", "sandbox", "pools"]
    assert not (tmp_path / "home").exists()


DESK_TOOLS = """
from goalgraph import tool

def declare(name, **options):
    def run() -> str:
        "Does it."
    return tool(name=name, **options)(run)

send = declare("send", effect="irreversible")
pay = declare("pay", effect="irreversible", approval=True)
log = declare("log", effect="irreversible", approval=False)
find = declare("find", effect="read")
"""
DESK_SETTINGS = """
tool_modules = ["doctors_desk"]
roles.clerk = {description = "Clerk", tools = ["send", "pay", "log", "find", "crm_add", "crm_find_all", "crm_drop"]}
roles.mailer = {description = "Mailer", tools = ["send"]}
mcp_servers.crm = {command = ["never-started"], effects = {"find.all" = "read"}, approval = ["drop"]}
"""


def test_the_tools_that_ask_after_outside_text_are_listed_and_are_no_fault(examine, tmp_path):
    (tmp_path / "doctors_desk.py").write_text(DESK_TOOLS)
    (tmp_path / "goalgraph.toml").write_text(DESK_SETTINGS)
    code, checks = examine()
    assert (code, checks["tools"]["status"]) == (0, "ok")
    assert checks["tools"]["detail"].endswith("outside text: crm_add (held by clerk); send (held by clerk, mailer)")
    assert all(f"`{remedy}`" in checks["tools"]["remedy"] for remedy in ("trusted", "content", "approval"))


def test_a_misspelt_setting_is_named(examine):
    code, checks = examine(modle="x")
    assert code == 1 and "did you mean 'GOALGRAPH_MODEL'" in checks["settings"]["detail"]


def test_every_broken_part_gets_its_remedy_and_no_password_is_shown(examine):
    nowhere = f"127.0.0.1:{available_port()}"
    code, checks = examine(
        database_url=f"postgresql://user:hunter2@{nowhere}/name",
        broker_url=f"redis://:hunter2@{nowhere}/0",
        model="absent",
        model_url=f"http://{nowhere}/v1",
        tool_modules="no_such_module",
        url=f"http://{nowhere}",
    )
    remedies = {name: each["remedy"] for name, each in checks.items() if each["status"] == "failed"}
    assert code == 1 and "hunter2" not in json.dumps(checks)
    assert "GOALGRAPH_DATABASE_URL" in remedies["database"] and "GOALGRAPH_BROKER_URL" in remedies["broker"]
    assert "GOALGRAPH_MODEL_URL" in remedies["models"] and "GOALGRAPH_URL" in remedies["pools"]
    assert "beside goalgraph.toml" in remedies["tools"]


def test_a_model_is_really_tried(examine):
    with ScriptedModel() as model:
        model.on_task("", "OK")
        assert examine(model="tried", model_url=model.url)[1]["models"]["status"] == "ok"
        model.on_task("", HttpFault(401, "the key sk-secret is wrong"))
        refused = examine(model="refusing")[1]["models"]
    assert refused["status"] == "failed" and "GOALGRAPH_MODEL_API_KEY" in refused["remedy"]
    assert "sk-secret" not in refused["detail"]


def test_a_hosted_name_that_goes_to_the_endpoint_and_a_retired_model_are_pointed_out(examine, monkeypatch):
    with Providers() as providers:
        providers.on_task("", "OK")
        for name, value in providers.environment.items():
            monkeypatch.setenv(name, value)
        tables = {"openai:gpt-5-mini": {"hosted": True, "fallbacks": ["anthropic:claude-x", "mistral:7b"]}}
        code, _ = examine(
            model="openai:gpt-5-mini", model_url=providers.url, model_api_key=KEY, models=json.dumps(tables)
        )
    retired, misplaced = (each for each in examine.findings if each["name"] == "models" and each["status"] != "ok")
    assert code == 0 and "is deprecated" in retired["detail"] and "use gpt-" in retired["remedy"]
    assert "anthropic:claude-x goes by that name to" in misplaced["detail"] and "hosted = true" in misplaced["remedy"]


def test_ollamas_small_context_is_pointed_out(examine):
    def loaded(handler):
        body = json.dumps({"models": [{"name": "llama:latest", "context_length": 4096}]}).encode()
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    with ScriptedModel() as model:
        model._server.RequestHandlerClass.do_GET = loaded
        model.on_task("", "OK")
        found = examine(model="llama", model_url=model.url)[1]["models"]
    assert found["status"] == "warning" and "4,096" in found["detail"] and "OLLAMA_CONTEXT_LENGTH" in found["remedy"]


def test_deep_says_which_ability_the_model_lacks(examine):
    with ScriptedModel() as model:
        model.on_goal("", propose({"role": "analyst"}))
        model.on_task("", "391")
        model.on_task("Oslo", finish({"city": "Oslo", "year": 1952}))
        code, _ = examine(deep=True, model="deep", model_url=model.url)
    plan, tool, typed = (each for each in examine.findings if each["name"] == "deep")
    assert (code, plan["status"], tool["status"], typed["status"]) == (1, "ok", "failed", "ok")
    assert "a tool call failed" in tool["detail"] and "constrained" in tool["remedy"]


@pytest.mark.parametrize(
    ("options", "place", "words"),
    [
        (["--cluster-enabled", "yes"], "{}/0", "is a Redis Cluster"),
        (["--cluster-enabled", "yes"], "{}/2", "is a Redis Cluster"),
        (["--user", "ada", "on", ">secret", "~*", "resetchannels", "+@all"], "ada:secret@{}", "no channels"),
        (["--user", "ada", "on", ">secret", "~*", "allchannels", "+@all"], "ada:secret@{}", None),
    ],
)
def test_a_redis_that_celery_cannot_use_is_named(examine, tmp_path, options, place, words):
    require(redis_program(), "Redis")
    port = available_port()
    bus = ["--cluster-port", str(available_port())]
    command = [redis_program(), "--bind", "127.0.0.1", "--port", str(port), *bus, *options]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept" in line for line in server.stdout)
            found = examine(broker_url="redis://" + place.format(f"127.0.0.1:{port}"))[1]["broker"]
        finally:
            server.kill()
    assert words in found["detail"] if words else found["status"] == "ok"


def test_a_newer_schema_fails(examine, tmp_path):
    with closing(Database(url := f"sqlite:///{tmp_path / 'newer.db'}")) as database:
        migrate(database)
        with database.write() as connection:
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    assert examine(database_url=url)[1]["database"]["remedy"] == "upgrade goalgraph"


def test_check_state_names_a_goal_whose_rows_were_damaged(examine, service, tmp_path):
    goal = service.run(echo_task("a"))
    live = sqlite3.connect(service.folder / "home" / "goalgraph.db")
    with closing(live), closing(sqlite3.connect(tmp_path / "copy.db", isolation_level=None)) as copy:
        live.backup(copy)
        copy.execute("DELETE FROM events WHERE goal_id = ? AND id = 2", [goal.id])
    code, checks = examine(check_state=True, database_url=f"sqlite:///{tmp_path / 'copy.db'}")
    assert code == 1 and goal.id in checks["state"]["detail"]
