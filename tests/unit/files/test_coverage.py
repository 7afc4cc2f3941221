"""Code knows how much of each file a task was shown, and the survey knows how much there is."""

import pytest

from goalgraph_shared.contracts.work import Step
from goalgraph_workers.files.survey import survey
from goalgraph_workers.files.word_writer import word_bytes
from goalgraph_workers.tools.builtin.files import edit_file, list_files, query_tables, read_file, search_files
from tests.unit.files.samples import workbook
from tests.unit.files.workspaces import context_of, workspace_of

LONG = "".join(f"Paragraph {number} is about walruses. {'Filler. ' * 40}\n\n" for number in range(50))
FILES = {
    "long.md": LONG,
    "short.md": "A walrus.",
    "empty.md": "",
    "book.xlsx": workbook(A=[["n", "m"], [1, 2]], B=[["n", "m"], [3, 4]]),
}


def journalled(workspace, index, tool, *args):
    """Calls on a branch, and applies the step as a later attempt would get it from the journal."""
    ctx = context_of({})
    ctx.workspace = workspace.branch()
    tool(ctx, *args)
    step = Step(index=index, kind="tool", name="tool", portions=ctx.workspace.portions)
    step = Step.model_validate_json(step.model_dump_json())
    workspace.apply(step)
    return step


@pytest.mark.parametrize(
    ("calls", "shown"),
    [
        ([(list_files,), (edit_file, "short.md", "A", "The"), (query_tables, "DESCRIBE book")], {}),
        ([(read_file, "./long.md"), (read_file, "empty.md")], {"long.md": "whole", "empty.md": "whole"}),
        ([(read_file, "long.md", 1, 60), (read_file, "long.md", 62)], {"long.md": "part"}),
        (
            [(read_file, "long.md", 61), (read_file, "long.md", 1, 60), (read_file, "long.md", 5, 6)],
            {"long.md": "whole"},
        ),
        ([(search_files, "a walrus paragraph")], {"long.md": "part", "short.md": "whole"}),
        ([(query_tables, "FROM book_b")], {"book.xlsx": "part"}),
        ([(query_tables, "FROM book_b"), (query_tables, "FROM book")], {"book.xlsx": "whole"}),
        ([(lambda ctx: ctx.read_text("./long.md"),)], {"long.md": "whole"}),
    ],
)
def test_calls_add_up_to_what_was_shown(calls, shown):
    workspace = workspace_of(FILES)
    for index, call in enumerate(calls):
        journalled(workspace, index, *call)
    assert workspace.shown == shown


def test_a_result_that_was_cut_is_a_part_until_the_rest_is_read():
    workspace = workspace_of(FILES)
    workspace.note_cut(journalled(workspace, 0, read_file, "long.md"), whole_lines=30)
    workspace.note_cut(journalled(workspace, 1, lambda ctx: ctx.read_text("short.md")), whole_lines=30)
    assert workspace.shown == {"long.md": "part", "short.md": "part"}
    journalled(workspace, 2, read_file, "long.md", 31)
    workspace.note_shown("short.md", "whole")
    assert workspace.shown == {"long.md": "whole", "short.md": "whole"}


def test_a_document_with_something_unread_is_never_whole():
    workspace = workspace_of({"a.html": "<p>Text</p><p>[not read: a scan]</p>"})
    journalled(workspace, 0, read_file, "a.html")
    assert workspace.shown == {"a.html": "part"}


def test_the_survey_shows_boilerplate_once_and_what_differs_for_each():
    terms = "Payment terms are set out in the framework agreement. " + "No payment is made to an unknown account. "
    files = {f"c{n}.md": f"Status: open. {terms}Total: {n}00.\n" for n in range(1, 31)}
    files["odd.md"] = "One customer has stopped every payment, and " + "then wrote a very long letter " * 9
    text = "\n".join(each["text"] for each in survey(workspace_of(files), "payment terms")["passages"])
    assert text.count("framework agreement") == 1
    assert "has stopped" in text and "Status: open. … Total: 1000." in text


def test_the_survey_measures_text_and_not_bytes(monkeypatch):
    files = {"a.docx": word_bytes("word " * 600), "b.md": "x" * 1_000, "c.csv": "a,b\n" + "1,2\n" * 9_000}
    found = survey(workspace_of(files), "word")
    assert found["kinds"] == {".docx": 1, ".md": 1, ".csv": 1}
    assert found["text"] == {"files": 2, "chars": 4_000, "largest": "a.docx", "largest_chars": 3_000}
    monkeypatch.setattr("goalgraph_workers.files.search._GLANCE_FILES", 1)
    assert survey(workspace_of(dict.fromkeys(["a.docx", "b.docx"], files["a.docx"])), "word")["text"]["chars"] == 6_000
