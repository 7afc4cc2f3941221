import pytest

from goalgraph import ApiError
from goalgraph.testing import call, finish
from goalgraph_orchestrator.store import notes
from goalgraph_orchestrator.store.database import Database
from goalgraph_shared.contracts.library import Note
from tests.support import agent_task, tool_task


def write(id, key, text, **fields):
    return tool_task(id, "write_note", role="clerk", args={"key": key, "text": text}, **fields)


def test_a_note_reaches_later_goals_with_its_origin_until_it_is_deleted(service):
    first = service.run(write("keep", "customers/ada é", "Prefers invoices by post"))
    read = tool_task("read", "read_note", role="clerk", args={"key": "customers/ada é"})
    found = service.run(read, tool_task("find", "search_notes", role="clerk", args={"query": "invoicing"})).result
    assert found["find"] == [found["read"]]
    assert [found["read"][name] for name in ("text", "goal", "task")] == ["Prefers invoices by post", first.id, "keep"]
    assert first.id in service.run_command("memory", "list", "--query", "post").stdout
    assert service.run_command("memory", "delete", "customers/ada é").returncode == 0
    assert service.run(read).result == {"read": None}


def test_a_write_counts_only_in_the_round_that_succeeds(service):
    def note(asked):
        return call("write_note", key=f"customers/round/{'second' if 'too vague' in asked.text else 'first'}", text="x")

    verdicts = iter([False, True])
    service.model.on_task("Remember", note, "done")
    service.model.on_task("Review", lambda _: finish({"passed": next(verdicts), "feedback": "too vague"}))
    service.run(
        agent_task("a", "Remember it", role="clerk", checks=[{"review": "It is exact"}]),
        write("b", "customers/round/failed", "x", checks=[{"expr": "false"}]),
    )
    assert [each.key for each in service.client.notes("customers/round/")] == ["customers/round/second"]


def test_a_role_reaches_only_its_prefixes_and_a_tenant_only_its_notes(service, stranger):
    service.run(write("a", "customers/bob", "zebra"))
    assert "must begin with 'customers/'" in service.run(write("a", "audits/x", "x")).reason.message
    peek = tool_task("a", "read_note", role="auditor", args={"key": "customers/bob"})
    assert "must begin with 'audits/'" in service.run(peek).reason.message
    search = tool_task("a", "search_notes", role="clerk", args={"query": "zebra"})
    assert len(service.run(search).result["a"]) == 1
    assert service.run({**search, "role": "auditor"}).result == {"a": []}
    assert (stranger.submit(plan={"tasks": [search]}).wait(60).result, stranger.notes()) == ({"a": []}, [])
    with pytest.raises(ApiError, match="no note"):
        stranger.delete_note("customers/bob")


def test_search_and_prefixes_mean_the_same_on_both_databases(database_url):
    texts = {
        "a/1": "Café prices\0 rose",
        "a/2": "The price of tea, and the price of the cafe",
        "A/3": "cafe",
        "a%": "tea",
    }
    database = Database(database_url)
    notes.notes.create(database.engine)
    with database.write() as connection:
        for key, text in texts.items():
            note = Note(key=key, text=text, goal="g", task="t", written_at=0)
            connection.execute(database.upsert(notes.notes), notes.note_row("one", note))

        def keys(prefixes, query):
            return [each.key for each in notes.search(connection, "one", prefixes, query, 5)]

        assert keys(["a/"], "CAFE priced, rose") == ["a/1", "a/2"]
        assert (keys(["a%"], 'tea" OR *'), keys([], "tea"), keys([""], "%")) == (["a%"], [], [])
        assert notes.get(connection, "one", "a/1").text == texts["a/1"]
    database.close()
