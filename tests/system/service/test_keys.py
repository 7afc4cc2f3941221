import asyncio
import json

import psycopg
import pytest
from sqlalchemy import event

from goalgraph import ApiError, Client, InvalidInput
from goalgraph_orchestrator.store import keys
from goalgraph_orchestrator.store.database import Database
from goalgraph_orchestrator.store.keys import Keyring
from goalgraph_orchestrator.store.schema import migrate
from tests.support import eventually


def status_with(service, key):
    with service.http(key) as http:
        return http.get("/v1/goals").status_code


def test_a_key_is_created_listed_and_revoked_from_the_command_line(shared):
    key = shared.run_command("keys", "create", "ci", "--tenant", "acme", "--scope", "read,approve").stdout.strip()
    assert status_with(shared, key) == 200
    listing = shared.run_command("keys", "list").stdout
    [row] = [line.split() for line in listing.splitlines() if " ci " in line]
    assert row[1:] == ["ci", "acme", "read,approve", "active", "never"]
    revoked = json.loads(shared.run_command("keys", "revoke", row[0], "--json").stdout)
    assert (revoked["state"], revoked["revoked_by"]) == ("revoked", "admin")
    assert status_with(shared, key) == 401


def test_only_a_hash_of_the_key_is_kept(shared):
    created = shared.client.create_key("hashed")
    assert status_with(shared, created.key) == 200
    with psycopg.connect(shared.deployment.settings.database) as connection:
        stored = str(connection.execute("SELECT * FROM keys").fetchall())
    assert created.id in stored
    assert created.key not in stored + shared.logs() + str(shared.client.list_keys())


def test_a_key_expires(shared):
    brief, lasting = (shared.client.create_key("temp", expires_in_days=days) for days in (0.3 / 86_400, 1))
    eventually(lambda: status_with(shared, brief.key) == 401)
    with Client(shared.url, brief.key) as client, pytest.raises(ApiError, match="has expired"):
        client.list()
    assert status_with(shared, lasting.key) == 200
    assert [key.state for key in shared.client.list_keys() if key.name == "temp"] == ["expired", "active"]


def test_a_tenants_admin_manages_only_that_tenants_keys(shared):
    acme, theirs = shared.client_of("acme"), shared.client.create_key("theirs", tenant="globex")
    assert acme.create_key("colleague").tenant == "acme"
    assert {key.tenant for key in acme.list_keys()} == {"acme"}
    for wider in ({"tenant": "globex"}, {"tenant": "default"}, {"roles": ["tester"]}):
        with pytest.raises(ApiError) as refusal:
            acme.create_key("wider", **wider)
        assert refusal.value.status == 403
    with pytest.raises(ApiError, match="there is no key"):
        acme.revoke_key(theirs.id)
    assert status_with(shared, theirs.key) == 200


def test_a_workers_key_serves_only_its_roles(shared):
    with shared.http(shared.client.create_key("pool", roles=["writer"]).key) as http:
        for role, status in (("writer", 200), ("tester", 403)):
            claim = {"op": "claim", "role": role, "ticket": "t", "worker": "w"}
            beat = {"worker": "w", "roles": [role], "slots": 1, "tokens": [], "leaving": True}
            assert http.post("/worker/batch", json={"operations": [claim]}).status_code == status
            assert http.post("/worker/heartbeat", json=beat).status_code == status


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"tenant": "acne"}, "unknown tenant 'acne'; did you mean 'acme'"),
        ({"roles": ["testr"]}, "did you mean 'tester'"),
        ({"scopes": ["work"]}, "for named roles"),
        ({"scopes": ["write"]}, "'read', 'submit', 'approve', 'admin' or 'work'"),
        ({"name": "admin"}, "choose another"),
    ],
)
def test_a_mistaken_key_is_refused_with_the_remedy(shared, asked, message):
    with pytest.raises(InvalidInput, match=message):
        shared.client.create_key(**{"name": "mistaken", **asked})


async def _look_up_keys(database, queries):
    keyring = Keyring(database)
    assert await keyring.find("hash") is None
    with database.write() as connection:
        keys.add(connection, keys.KeyRecord("k_1", "hash", "app", "acme", ["read"], 0, "admin"))
    assert (await keyring.find("hash")).name == "app"

    queries.clear()
    for _ in range(1_000):
        await keyring.find("hash")
    await asyncio.gather(*(keyring.find(f"wrong {number}") for number in range(1_000)))
    assert 1 <= len(queries) < 10

    with database.write() as connection:
        keys.revoke(connection, None, "k_1", 1, "admin")
    async with asyncio.timeout(30):
        while await keyring.find("hash"):
            await asyncio.sleep(0.05)


def test_a_replica_follows_anothers_keys_without_a_query_a_request(tmp_path):
    database, queries = Database(f"sqlite:///{tmp_path / 'keys.db'}"), []
    migrate(database)
    event.listen(database.engine, "before_cursor_execute", lambda *_: queries.append(1))
    asyncio.run(_look_up_keys(database, queries))
    database.close()
