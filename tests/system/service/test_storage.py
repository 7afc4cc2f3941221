import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from sqlmodel import SQLModel

from goalgraph import ApiError, InvalidInput
from goalgraph_orchestrator.errors import NotFound, StoreUnavailable
from goalgraph_orchestrator.goals.retention import Pruner
from goalgraph_orchestrator.store.blobs import BlobStore, open_backend
from goalgraph_orchestrator.store.database import Database
from goalgraph_orchestrator.store.schema import migrate
from goalgraph_shared.jsondata import content_hash
from goalgraph_shared.settings import Settings
from tests.support import agent_task, echo_task, eventually, tool_task
from tests.system.service.receivers import seaweedfs
from tests.system.service.shared import Shared, plan

HOUR = 3_600


@pytest.fixture(scope="module")
def s3_url(tmp_path_factory):
    with seaweedfs(tmp_path_factory.mktemp("s3")) as url:
        yield url


@pytest.fixture(scope="module")
def on_folder():
    with Shared(roles=["tester"]) as service:
        yield service


def copy_file(text, *, gate=None):
    """A goal with blobs of every kind: input, tree, large value, step, written file and change set."""
    tasks = [
        tool_task("read", "read_file", args={"path": "in.txt"}),
        tool_task("write", "write_file", args={"path": "out.txt", "content": "${read}!"}, writes=["out.txt"]),
        echo_task("large", text * 20_000, needs=["write"]),
        echo_task("hold", gate=gate, needs=["large"]),
        tool_task("again", "read_file", args={"path": "out.txt"}, needs=["hold"]),
        tool_task("untouched", "read_file", args={"path": "other.txt"}, needs=["hold"]),
    ]
    result = {name: f"${{{name}}}" for name in ("again", "untouched", "large")}
    return {"plan": plan(*tasks, result=result), "files": {"in.txt": text, "other.txt": f"other {text}", "same": "="}}


def assert_whole(service, goal, text):
    result = service.client.wait(goal.id, 90).result
    assert result == {"again": f"{text}!", "untouched": f"other {text}", "large": text * 20_000}
    assert service.client.read_file(goal.id, "out.txt") == f"{text}!".encode()
    assert service.client.read_file(goal.id, "other.txt") == f"other {text}".encode()
    assert service.client.read_file(goal.id, "same") == b"="
    assert service.client.task(goal.id, "large").steps[0].args["value"] == text * 20_000


def blob_files(service):
    return {path for path in (service.folder / "home/blobs").rglob("*") if path.is_file()}


def age(paths):
    for path in paths:
        os.utime(path, (time.time() - 2 * HOUR,) * 2)


def test_old_goals_are_pruned_while_another_runs(on_folder):
    service = on_folder
    live = service.client.submit(**copy_file("live", gate="live"))
    eventually(lambda: service.states(live)["hold"] == "running")
    needed = blob_files(service)
    old = [service.client.submit(**copy_file(f"old {number}")) for number in range(12)]
    for goal in old:
        goal.wait(90)
    assert service.client.prune(older_than_days=1).goals == 0
    pages_before = service.sql("PRAGMA page_count")[0][0]
    age(blob_files(service))

    assert "removed 12 goals" in service.run_command("prune", "--older-than-days", "0").stdout

    assert blob_files(service) == needed
    assert service.sql("PRAGMA page_count")[0][0] < pages_before * 0.6
    assert [goal.id for goal in service.client.list()] == [live.id]
    service.open_gate("live")
    assert_whole(service, live, "live")


def test_delete_removes_every_row_of_a_goal_and_then_the_blobs_that_only_it_used(on_folder):
    service = on_folder
    kept = service.client.submit(**copy_file("kept")).wait()
    needed = blob_files(service)
    goal = service.client.submit(**copy_file("gone", gate="gone"), labels={"a": "b"})
    with pytest.raises(ApiError, match="the goal is running; cancel it first"):
        service.client.delete(goal.id)
    service.open_gate("gone")
    goal.wait()

    assert service.run_command("delete", goal.id).stdout == f"{goal.id} deleted\n"

    for table in set(SQLModel.metadata.tables) - {"workers"}:  # Its last heartbeat may still list a token.
        assert goal.id not in str(service.sql(f"SELECT * FROM {table}")), table
    with pytest.raises(ApiError, match="was deleted or pruned"):
        service.client.get(goal.id)
    assert service.client.prune().blobs == 0
    age(blob_files(service))
    assert service.client.prune().blobs > 0
    assert blob_files(service) == needed
    assert_whole(service, kept, "kept")


def test_a_refreshed_goal_outlives_the_goal_whose_blobs_it_shares(on_folder):
    service = on_folder
    earlier = service.client.submit(**copy_file("shared")).wait()
    refreshed = service.client.refresh(earlier.id).wait()
    assert sum(task.attempts for task in service.client.tasks(refreshed.id)) == 0
    service.client.delete(earlier.id)
    age(blob_files(service))
    service.client.prune()
    assert_whole(service, refreshed, "shared")


def test_a_goal_is_not_pruned_while_it_is_being_refreshed(on_folder):
    service = on_folder
    earlier = service.submit(agent_task("a", "No worker takes this", role="writer")).cancel()
    refreshed = service.client.refresh(earlier.id)
    service.client.prune(older_than_days=0)
    assert {goal.id for goal in service.client.list()} >= {earlier.id, refreshed.id}
    refreshed.cancel()
    assert service.client.prune(older_than_days=0).goals == 2


def test_a_blob_that_a_client_was_told_not_to_upload_is_kept_for_it(on_folder):
    promised, forgotten = b"promised", b"forgotten"
    with on_folder.http() as http:
        for content in (promised, forgotten):
            http.put(f"/v1/blobs/{content_hash(content)}", content=content)
        age(blob_files(on_folder))
        assert http.post("/v1/blobs/missing", json={"hashes": [content_hash(promised)]}).json()["hashes"] == []
    on_folder.client.prune()
    left = {path.name for path in blob_files(on_folder)}
    assert (content_hash(promised) in left, content_hash(forgotten) in left) == (True, False)


def test_an_empty_database_does_not_sweep_away_the_blobs_of_a_lost_one(tmp_path):
    settings = Settings(home=tmp_path)
    with closing(Database(settings.database)) as database:
        migrate(database)
        store = BlobStore(settings, database)
        age(tmp_path.rglob(store.of("acme").put(b"of a goal in the backup")))
        pruner = Pruner(settings, database, store)
        assert (pruner.prune(0, is_periodic=True).blobs, pruner.prune(0).blobs) == (0, 1)


def test_removal_and_reuse_of_one_blob_take_turns(database_url, tmp_path, monkeypatch):
    with closing(Database(database_url)) as database, ThreadPoolExecutor(1) as pool:
        blobs = BlobStore(Settings(home=tmp_path), database).of("acme")
        name, shelf, asked = blobs.put(b"content"), type(blobs.space), []
        age(tmp_path.rglob(name))
        find, remove, has_looked = shelf.find, shelf.remove, threading.Event()

        def find_and_tell(*arguments):
            found = find(*arguments)
            has_looked.set()
            return found

        def remove_after_a_look(*arguments):
            has_looked.clear()
            asked.append(pool.submit(blobs.size, name))
            has_looked.wait()
            time.sleep(0.1)  # Room for the mistake to happen in; the test holds without it.
            remove(*arguments)

        monkeypatch.setattr(shelf, "find", find_and_tell)
        monkeypatch.setattr(shelf, "remove", remove_after_a_look)
        assert blobs.remove_if_unused_since(name, time.time() - HOUR)
        assert asked[0].result() is None


def test_a_large_file_is_never_whole_in_memory(on_folder):
    content = os.urandom(1_000_000) * 120
    server, peak, done = psutil.Process(on_folder.supervisor.children["serve"].process.pid), [], threading.Event()

    def watch():
        while not done.wait(0.005):
            peak.append(server.memory_info().rss)

    before = server.memory_info().rss
    with ThreadPoolExecutor(1) as pool, on_folder.http() as http:
        pool.submit(watch)
        try:
            assert http.put(f"/v1/blobs/{content_hash(content)}", content=content).status_code == 204
            files = {"large": {"hash": content_hash(content), "size": len(content)}}
            goal = http.post("/v1/goals", json={"plan": plan(echo_task("a")), "files": files}).json()
            assert on_folder.client.read_file(goal["id"], "large") == content
        finally:
            done.set()
    assert max(peak) - before < len(content) / 2


def test_goals_run_on_s3_and_are_pruned_from_it_by_the_settings(s3_url, postgres):
    retention = '{"days": 1, "interval_seconds": 0.2, "blob_grace_seconds": 1}'
    shelf = open_backend(Settings(blob_url=s3_url)).of("default")
    with Shared(roles=["tester"], blob_url=s3_url, database_url=postgres.new_database()) as service:
        kept = service.client.submit(**copy_file("kept")).wait(90)
        needed = {blob.name for blob in shelf.listing()}
        old = service.client.submit(**copy_file("old")).wait(90)
        assert {blob.name for blob in shelf.listing()} > needed
        assert not (service.folder / "home/blobs").exists()
        service.sql("UPDATE goals SET ended_at = 1 WHERE id = :goal", goal=old.id)
        service.deployment.server_environment["GOALGRAPH_RETENTION"] = retention
        with service.replica():
            eventually(lambda: {blob.name for blob in shelf.listing()} == needed)
        assert [goal.id for goal in service.client.list()] == [kept.id]
        assert_whole(service, kept, "kept")


def test_a_bucket_takes_large_blobs_renews_old_ones_and_keeps_tenants_apart(s3_url, tmp_path):
    with closing(Database(f"sqlite:///{tmp_path / 'test.db'}")) as database:
        store = BlobStore(Settings(blob_url=s3_url, retention={"blob_grace_seconds": 0.01}), database)
        blobs, content = store.of("acme"), os.urandom(12_000_000)
        name = blobs.put(content)
        written_at = blobs.space.find(name).used_at
        assert (blobs.get(name), store.of("globex").size(name), "acme" in store.tenants()) == (content, None, True)
        eventually(lambda: blobs.size(name) and blobs.space.find(name).used_at > written_at)
        assert blobs.remove_if_unused_since(name, written_at + 0.5) is None
        assert blobs.remove_if_unused_since(name, time.time() + 5).size == len(content)
        with pytest.raises(NotFound):
            blobs.get(name)
        assert not list(blobs.space.store.list())
        with pytest.raises(StoreUnavailable, match="log has the cause"):
            BlobStore(Settings(blob_url=s3_url.replace("se%2Fcret", "wrong")), database).of("acme").put(b"")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("ftp://bucket", "must be a folder"),
        ("s3://", "must look like"),
        ("s3://b?endpont=x", "did you mean 'endpoint'"),
    ],
)
def test_a_mistaken_blob_url_is_refused(url, message):
    with pytest.raises(InvalidInput, match=message):
        open_backend(Settings(blob_url=url))
