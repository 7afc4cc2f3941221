import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from sqlalchemy import text

from goalgraph.local.deployment import command
from goalgraph_orchestrator.store.database import Database
from goalgraph_orchestrator.store.schema import known_revisions, migrate
from tests.servers import postgres_programs
from tests.support import eventually, tool_task
from tests.system.service.shared import Shared, plan


def start(database_url, folder, *arguments):
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GOALGRAPH_")}
    variables |= {"GOALGRAPH_DATABASE_URL": database_url, "GOALGRAPH_HOME": str(folder)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command(*arguments), env=variables, cwd=folder, text=True, **pipes)


def test_of_migrations_that_start_together_one_does_the_work(database_url, tmp_path):
    processes = [start(database_url, tmp_path, "migrate", "--json") for _ in range(3)]
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0, 0, 0], outputs
    befores = [json.loads(output)["before"] for output, _ in outputs]
    assert (befores.count(None), befores.count(known_revisions()[-1])) == (1, 2)


def test_a_newer_schema_is_refused(database_url, tmp_path):
    with closing(Database(database_url)) as database:
        migrate(database)
        with database.write() as connection:
            connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    process = start(database_url, tmp_path, "migrate")
    assert "schema 9999, which is newer than this goalgraph's" in process.communicate()[1]
    assert process.returncode == 2


def copy_database(source, tmp_path, postgres):
    """As docs/storage.md says, while the service runs. Gives the copy's URL."""
    if source.startswith("sqlite"):
        with closing(sqlite3.connect(source.removeprefix("sqlite:///"))) as connection:
            connection.execute("VACUUM INTO ?", [str(tmp_path / "goalgraph.db")])
        return f"sqlite:///{tmp_path / 'goalgraph.db'}"
    target, dump = postgres.new_database(), tmp_path / "goalgraph.dump"
    subprocess.run([postgres_programs() / "pg_dump", "--format=custom", f"--file={dump}", source], check=True)
    subprocess.run([postgres_programs() / "pg_restore", "--no-owner", f"--dbname={target}", dump], check=True)
    return target


@pytest.mark.parametrize("original", ["sqlite_service", "postgres_service"])
def test_a_backup_taken_under_work_is_restored_elsewhere_and_the_work_goes_on(request, original, tmp_path, postgres):
    original = request.getfixturevalue(original)
    key = original.client.create_key("restored").key
    tasks = [
        tool_task("paid", "refund", args={"cents": 5}),
        tool_task("busy", "echo", args={"value": 1, "gate": "backup"}, needs=["paid"]),
        tool_task("read", "read_file", args={"path": "in.txt"}, needs=["busy"], approval=True),
    ]
    goal = original.client.submit(plan=plan(*tasks, result="${read}"), files={"in.txt": "kept"})
    eventually(lambda: original.states(goal)["busy"] == "running")

    database_url = copy_database(original.deployment.settings.database, tmp_path, postgres)
    shutil.copytree(original.folder / "home/blobs", tmp_path / "blobs")
    goal.cancel()

    with Shared(roles=["tester"], database_url=database_url, blob_url=tmp_path / "blobs", lease_seconds=2) as restored:
        restored.open_gate("backup")
        restored.client.approve(eventually(lambda: restored.client.requests(goal.id))[0].id)
        assert restored.client.wait(goal.id, 90).result == "kept"
        assert restored.calls(goal, "refund") == []
        with restored.http(key) as http:
            assert http.get(f"/v1/goals/{goal.id}").is_success
