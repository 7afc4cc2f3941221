"""Saving a service's database and blobs as an archive, restoring them, and comparing what the API says of them."""

import json
import re
import socket
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import psycopg

from tests.servers import postgres_programs

HERE = Path(__file__).parent
LONG = {"seconds": 1e10}
"""The budget of a stored goal, whose clock has run since its home was built."""


def task(name, tool, **args):
    return {"id": name, "role": "tester", "tool": tool, "args": args}


def agent(name, objective, **fields):
    return {"id": name, "role": "tester", "objective": objective, **fields}


def read_everything(http, goal_ids, other_paths):
    """The API's replies about these goals and at the other paths, by path."""
    paths = list(other_paths)
    for goal_id in goal_ids:
        goal = f"/v1/goals/{goal_id}"
        paths.append(goal)
        paths += [f"{goal}/{part}" for part in ("tasks", "revisions", "events?follow=false", "diff")]
        paths += [f"{goal}/tasks/{quote(each['id'])}" for each in http.get(f"{goal}/tasks").json()["items"]]
    return {path: _read(http, path) for path in paths}


def _read(http, path):
    reply = http.get(path).raise_for_status()
    if "json" in reply.headers["content-type"]:
        return reply.json()
    return reply.text


def assert_reads_the_same(http, replies):
    for path, then in replies.items():
        assert _cut_to(_read(http, path), then) == then, path


def _cut_to(now, then):
    """Leave out the fields that have been added since, and what only tells the time or who is at work."""
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(_cut_to, now, then))
    if not (isinstance(now, dict) and isinstance(then, dict)):
        return now
    cut = {name: _cut_to(now.get(name, "gone"), each) for name, each in then.items()}
    if then.get("state") == "running":
        cut |= {name: then[name] for name in ("seconds", "roles_without_workers") if name in then}
    return cut


def archive_of(stored_format, database_url):
    if database_url.startswith("sqlite"):
        return HERE / stored_format / "sqlite.zip"
    return HERE / stored_format / "postgres.zip"


def dump(database_url):
    if not database_url.startswith("sqlite"):
        command = [postgres_programs() / "pg_dump", "--inserts", "--no-owner", database_url]
        return subprocess.check_output(command, text=True)
    with closing(sqlite3.connect(database_url.removeprefix("sqlite:///"))) as connection:
        connection.execute("BEGIN")
        return "\n".join(connection.iterdump())


def save(path, sql, blob_folder, expected):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, text in (("database.sql", sql), ("expected.json", json.dumps(expected))):
            archive.writestr(member, text.replace(f'"{socket.gethostname()}:', '"host:'))
        for file in blob_folder.rglob("*"):
            if file.is_file():
                archive.write(file, f"blobs/{file.relative_to(blob_folder)}")


def restore(stored_format, database_url, folder):
    """Fill the empty database and `folder / "blobs"`. Returns what the release noted about the home."""
    with zipfile.ZipFile(archive_of(stored_format, database_url)) as archive:
        archive.extractall(folder)
    sql = (folder / "database.sql").read_text()
    if database_url.startswith("sqlite"):
        with closing(sqlite3.connect(database_url.removeprefix("sqlite:///"))) as connection:
            connection.executescript(sql)
    else:
        with psycopg.connect(database_url) as connection:
            connection.execute(re.sub(r"(?m)^\\.*", "", sql))  # Lines that begin with a backslash are for psql.
    return json.loads((folder / "expected.json").read_text())
