import json
import os
import sqlite3
import sys
from contextlib import closing

import pytest

from goalgraph.cli.doctor import doctor
from goalgraph.testing import HttpFault, ScriptedModel
from goalgraph_orchestrator.store.database import Database
from goalgraph_orchestrator.store.schema import migrate
from goalgraph_shared.process.addresses import available_port
from tests.support import echo_task


@pytest.fixture
def examine(tmp_path, monkeypatch, capsys):
    """Run `doctor --json` with these settings. Gives its exit code, and the last finding of each check."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for name in [name for name in os.environ if name.startswith("GOALGRAPH_")]:
        monkeypatch.delenv(name)

    def examine(check_state=False, **settings):
        for name, value in {"home": tmp_path / "home", **settings}.items():
            monkeypatch.setenv(f"GOALGRAPH_{name.upper()}", str(value))
        code = doctor(check_state=check_state, as_json=True)
        return code, {each["name"]: each for each in json.loads(capsys.readouterr().out)["checks"]}

    return examine


def test_a_fresh_machine_passes_and_is_left_as_it_was(examine, tmp_path):
    code, checks = examine()
    assert code == 0 and list(checks) == ["settings", "database", "broker", "models", "tools", "sandbox", "pools"]
    assert not (tmp_path / "home").exists()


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
