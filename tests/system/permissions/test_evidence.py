"""Quotes are held against sources, and claims against the journal."""

import json

import pytest

from goalgraph.testing import call, finish
from tests.support import agent_task, tool_task

FILES = {
    "acme.md": "Acme\u2019s plan costs\r\n120 dollars a month.".encode("utf-16"),
    "other.md": "Bolt is free. I saved the list to list.csv.",
}
QUOTES = [{"quotes": True}]
READ = call("read_file", path="acme.md")


def cite(source, quote):
    return finish("answer", sources=[{"source": source, "quote": quote}])


@pytest.mark.parametrize(
    ("replies", "fault"),
    [
        ([READ, cite("./acme.md:2", "acme's plan costs 120 dollars")], None),
        ([call("search_files", query="plan costs"), cite("acme.md", "120 dollars")], None),
        ([READ, finish("answer")], "nothing is cited"),
        ([READ, cite("acme.md", " ... ")], "without a quote"),
        ([READ, cite("acme.md", "plan costs 12")], "does not say"),
        ([READ, cite("acme.md", "Bolt is free")], "does not say"),
        ([READ, cite("other.md", "Bolt is free")], "was not read"),
        (
            [call("write_file", path="b", content="Lie"), call("search_files", query="Lie"), cite("b", "Lie")],
            "was not read",
        ),
    ],
)
def test_a_quote_must_stand_in_a_source_that_was_read(service, replies, fault):
    service.model.on_task("Find", *replies)
    goal = service.run(agent_task("a", "Find it in acme.md", role="coder", writes=["b"], checks=QUOTES), files=FILES)
    assert goal.state == "succeeded" if fault is None else fault in goal.reason.message


def test_a_later_task_quotes_what_an_ancestor_searched_or_fetched(service, site):
    page = site.put("/price", "<p>Crux costs <b>80</b> dollars.<script>x</script>", Content_Type="text/html")
    sources = [{"source": page, "quote": "Crux costs 80 dollars"}, {"source": "acme.md", "quote": "120 dollars"}]
    moved = site.put("/moved", status=301, Location="/price")
    answer = finish("answer", sources=sources)
    service.model.on_task("Find", call("http_get", url=moved), call("search_files", query="costs"), answer)
    service.model.on_task("Write", answer)
    find = agent_task("a", "Find", role="researcher")
    write = agent_task("b", "Write", role="writer", reads=["none"], checks=QUOTES)
    goal = service.run(find, {**write, "needs": ["a"]}, files=FILES, checks=QUOTES)
    assert goal.state == "succeeded", goal.reason
    assert [path for _, path in site.requests] == ["/moved", "/price"]
    assert "was not read" in service.run(find, write, files=FILES).reason.message


def test_web_search_asks_the_provider_and_keeps_the_query_as_text(service, site):
    site.put("/search", json.dumps({"results": [{"title": "Acme", "url": "https://acme.test/", "content": "Cheap"}]}))
    task = tool_task("a", "web_search", role="researcher", args={"query": "a&format=csv"})
    assert service.run(task, result="${a}").result == [
        {"title": "Acme", "url": "https://acme.test/", "snippet": "Cheap"}
    ]
    assert site.requests[0][1] == "/search?q=a%26format%3Dcsv&format=json"
    site.put("/search", json.dumps({"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]}))
    assert "google (CAPTCHA)" in service.run({**task, "retries": 0}).reason.message
    site.put("/search", status=403)
    assert "search.formats" in service.run(task).reason.message


def test_a_role_with_no_hosts_has_no_http_get(service, site):
    goal = service.run(tool_task("a", "http_get", role="offline", args={"url": site.url}))
    assert goal.reason.code == "tool_unavailable" and "may reach no host" in goal.reason.message
    assert site.requests == []


@pytest.mark.parametrize(
    ("ending", "fault"),
    [
        (finish("done", files_written=["report.md"]), "it wrote report.md"),
        (finish("done", files_written=["acme.md"]), "it wrote acme.md"),
        (finish("done", commands_run=["pytest -q"]), "it ran 'pytest -q'"),
    ],
)
def test_a_claim_that_the_journal_does_not_show_fails_the_task(service, ending, fault):
    service.model.on_task("Report", ending)
    goal = service.run(agent_task("a", "Report", role="coder", writes=["**"]), files=FILES)
    assert goal.reason.code == "check_failed" and fault in goal.reason.message


def test_true_claims_and_mere_mentions_pass(service):
    text = (
        "I wrote report.md. I ran the tests. I wrote a summary of acme.md. The script wrote log.txt. "
        "The note says: I saved the list to list.csv."
    )
    service.model.on_task(
        "Report",
        call("read_file", path="other.md"),
        call("run_command", command="mkdir out &&  echo hi >out/report.md"),
        finish(text, files_written=["./out/report.md"], commands_run=["echo hi", "read_file"]),
    )
    goal = service.run(agent_task("a", "Report", role="coder", writes=["**"]), files=FILES)
    assert goal.state == "succeeded", goal.reason
    assert [(each.check, each.passed) for each in service.client.task(goal.id, "a").checks] == [("claims", True)]


MEMO = "# Memo\n\nAcme is dear[^1], on the whole[^2].\n\n[^1]: {}\n[^2]: Before tax.\n"


@pytest.mark.parametrize("path", ["memo.md", "memo.docx"])
@pytest.mark.parametrize(
    ("note", "fault"),
    [
        ('acme.md, line 2: "costs 120 dollars"', None),
        ('acme.md: "costs 99 dollars"', "acme.md does not say"),
        ('prices/acme_2024.md: "costs 120 dollars"', "prices/acme_2024.md was not read"),
    ],
)
def test_citations_in_a_written_file_are_checked(service, path, note, fault):
    write = call("write_file", path=path, content=MEMO.format(note))
    service.model.on_task("Write", READ, write, cite("acme.md", "120 dollars"))
    goal = service.run(agent_task("a", "Write", role="writer", writes=[path], checks=QUOTES), files=FILES)
    assert goal.state == "succeeded" if fault is None else f"in {path}, {fault}" in goal.reason.message


def test_the_goals_check_covers_the_output_and_every_new_file(service):
    service.model.on_task("Find", READ, finish(MEMO.format('acme.md: "120 dollars"')))
    find = agent_task("a", "Find", role="writer")
    assert service.run(find, files=FILES, checks=QUOTES).state == "succeeded"
    memo = {"path": "memo.md", "content": MEMO.format("invented.pdf, page 3")}
    write = tool_task("b", "write_file", role="writer", args=memo, writes=["memo.md"])
    goal = service.run(find, write, files=FILES, checks=QUOTES)
    assert "in memo.md, invented.pdf, page 3 was not read" in goal.reason.message


def test_the_notes_that_an_edited_file_already_had_are_not_checked(service):
    edit = call("edit_file", path="memo.md", old="dear", new="cheap")
    service.model.on_task("Mend", READ, edit, cite("acme.md", "120 dollars"))
    files = FILES | {"memo.md": MEMO.format('archive.pdf: "long gone"')}
    goal = service.run(agent_task("a", "Mend", role="writer", writes=["memo.md"], checks=QUOTES), files=files)
    assert goal.state == "succeeded", goal.reason
