"""What the first release stored opens with today's code."""

import json
import re
import sqlite3
import zipfile
from contextlib import closing

import psycopg

from goalgraph import Client
from tests.support import Service
from tests.system.release.build import HERE, read_everything, script


def restore(database_url, folder):
    is_sqlite = database_url.startswith("sqlite")
    zipfile.ZipFile(HERE / f"{'sqlite' if is_sqlite else 'postgres'}.zip").extractall(folder)
    sql = (folder / "database.sql").read_text()
    if is_sqlite:
        with closing(sqlite3.connect(database_url.removeprefix("sqlite:///"))) as connection:
            connection.executescript(sql)
    else:
        with psycopg.connect(database_url) as connection:
            connection.execute(re.sub(r"(?m)^\\.*", "", sql))  # Lines for psql itself.
    return json.loads((folder / "expected.json").read_text())


def cut_to(now, then):
    """Without the fields that have been added since, and what only tells the time or who is at work."""
    if isinstance(now, dict) and isinstance(then, dict):
        passing = ("seconds", "roles_without_workers") if then.get("state") == "running" else ()
        return {name: each if name in passing else cut_to(now.get(name, "gone"), each) for name, each in then.items()}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(cut_to, now, then))
    return now


def test_everything_reads_the_same_and_the_open_goals_end(database_url, tmp_path):
    expected = restore(database_url, tmp_path)
    ids, stored = expected["goals"], {"database_url": database_url, "blob_url": tmp_path / "blobs"}
    with Service(HERE / "goalgraph.toml", roles=[], lease_seconds=3_600, **stored) as service, service.http() as http:
        replies = read_everything(http, ids.values())
        for path, then in expected["replies"].items():
            assert cut_to(replies[path], then) == then, path
        assert Client(service.url, expected["key"]).read_file(ids["succeeded"], "b.txt") == b"two"

    with Service(HERE / "goalgraph.toml", lease_seconds=3, **stored) as service:
        client = service.client
        script(service.model)
        service.open_gate("shut")
        client.answer(client.requests(ids["question"])[0].id, "Take blue")
        client.approve(client.requests(ids["approval"])[0].id)
        ended = {name: client.wait(ids[name], 90) for name in ("question", "approval", "running")}
        assert [each.result for each in ended.values()] == [{"q": "blue"}, {"c": "charged 9"}, {"after": "paid"}]
        assert service.calls(ended["running"], "refund") == []
        assert client.refresh(ids["planned"], {"a.txt": "one again"}).wait(60).result == "read"
        assert client.submit(recipe="mine", files={"a.txt": "one"}).wait(60).result == "read"
