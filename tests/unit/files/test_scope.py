"""No tool reaches past `reads` and `writes`."""

import unicodedata

import pytest

from goalgraph import ToolError
from goalgraph_shared.paths import Scope
from goalgraph_workers.files.tables import describe_tables
from goalgraph_workers.tools.builtin.files import (
    edit_file,
    list_files,
    query_tables,
    read_file,
    search_files,
    write_file,
    write_table,
)
from tests.unit.files.workspaces import Store, context_of

FILES = {
    "open/a.csv": "word\nplain\n",
    "open/private/pay.csv": "word\nclassified\n",
    "open/line\nbreak/private/pay2.csv": "word\nclassified\n",
    "closed/keys.csv": "word\nclassified\n",
}
OUTSIDE = ["../x.csv", "open/../closed/keys.csv", "/closed/keys.csv", "open\\..\\x.csv", "out/.git/x.csv", "out/\0.csv"]
OUTSIDE += list(FILES)[1:]
TOOLS = {
    "read_file": read_file,
    "write_file": lambda ctx, path: write_file(ctx, path, "x"),
    "edit_file": lambda ctx, path: edit_file(ctx, path, "word", "x"),
    "write_table": lambda ctx, path: write_table(ctx, path, [{"a": 1}]),
    "query_tables": lambda ctx, path: query_tables(ctx, f"FROM '{path}'"),
}


@pytest.fixture
def ctx():
    ctx = context_of(FILES, reads=["open/**", "out/**", "!private"], writes=["out/**"], store=(store := Store()))
    yield ctx
    assert not any("pay" in each or "keys" in each for each in store.fetched)
    assert not ctx.workspace.layer


@pytest.mark.parametrize("tool", TOOLS)
def test_a_path_outside_the_scope_gets_nothing(ctx, tool):
    for path in OUTSIDE:
        with pytest.raises(ToolError) as refusal:
            TOOLS[tool](ctx, path)
        assert "classified" not in str(refusal.value)


@pytest.mark.parametrize("tool", ["write_file", "edit_file", "write_table"])
def test_a_file_that_may_be_read_is_not_thereby_writable(ctx, tool):
    with pytest.raises(ToolError, match=r"may not write 'open/a.csv'; it may write: out/\*\*"):
        TOOLS[tool](ctx, "open/a.csv")


def test_listings_searches_and_hints_show_only_what_may_be_read(ctx):
    assert list_files(ctx) == list_files(ctx, "*.csv") == ["open/a.csv"]
    assert [list_files(ctx, each) for each in ("../**", "/closed/*", "closed/keys.csv", "private")] == [[]] * 4
    assert [each["path"] for each in search_files(ctx, "word classified keys pay")] == ["open/a.csv"]
    with pytest.raises(ToolError) as typo:
        read_file(ctx, "closed/key.csv")
    with pytest.raises(ToolError) as table_typo:
        query_tables(ctx, "FROM keyz")
    shown = f"{typo.value} {table_typo.value} {describe_tables(ctx.workspace)} {query_tables(ctx, 'SHOW TABLES')}"
    assert "open/a.csv" in shown
    assert "keys" not in shown and "pay" not in shown


def test_a_name_with_accents_is_one_file_in_either_spelling():
    on_disk = unicodedata.normalize("NFD", "Menü/café.txt")
    ctx = context_of({on_disk: "old"}, reads=["Menü/*"], writes=["Menü/café.txt"])
    assert list_files(ctx, "café*") == [on_disk]
    assert edit_file(ctx, "Menü/café.txt", "old", "new") == on_disk
    assert not Scope([["!Menü"]]).allows(on_disk)


def test_a_path_is_never_both_a_file_and_a_folder():
    ctx = context_of({"src/a.py": "", "notes": ""})
    write_file(ctx, "new/b.txt", "")
    for path, message in [("src", "is a folder"), ("new", "is a folder"), ("notes/x.txt", "'notes' is a file")]:
        with pytest.raises(ToolError, match=message):
            write_file(ctx, path, "")
    ctx.workspace.delete("src/a.py")
    assert write_file(ctx, "src", "") == "src"


def test_a_malformed_pattern_is_bad_input(ctx):
    with pytest.raises(ToolError, match="not a file pattern"):
        list_files(ctx, "[z-a]")
    with pytest.raises(ValueError, match="malformed"):
        Scope([["[z-a]"]])
