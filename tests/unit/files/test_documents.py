import pytest

from goalgraph import ToolError
from goalgraph_shared.contracts.files import Entry
from goalgraph_workers.files.search import glance, search
from goalgraph_workers.tools.builtin.files import edit_file, read_file, search_files, write_file
from tests.unit.files.samples import pdf, word, workbook
from tests.unit.files.workspaces import Store, context_of, workspace_of

PAGE = """<title>Café</title><style>p {}</style><h1>Prices</h1><p>It costs <b>12</b>
   euros &amp; more.<script>alert(1)</script><ul><li>One<li>Two</ul><p hidden>unseen</p>
<table><tr><th>a<th>b<tr><td><p>1</p><td>2</table>"""


@pytest.mark.parametrize(
    ("path", "content", "text"),
    [
        ("locked against edits.PDF", pdf("Open", password=""), "[page 1]\nOpen\n"),
        ("a.docx", word("Terms", "Net 30.", ["Fee", "12"]), "# Terms\n\nNet 30.\n\nFee | 12\n"),
        ("a.html", PAGE, "Café\n\n# Prices\n\nIt costs 12 euros & more.\n\n- One\n- Two\n\na | b\n1 | 2\n"),
        ("a.html", "<meta charset=koi8-r><p>Привет".encode("koi8-r"), "Привет\n"),
        ("deep.html", "<div>" * 5_000 + "bottom", "bottom\n"),
        ("padded.txt", b"fixed width\0\0\n", "fixed width\n"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value[-5:] else "",
)
def test_documents_are_read_as_text(path, content, text):
    assert read_file(context_of({path: content}), path) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved_and_stays_so_when_changed(encoding, ending):
    def saved(text):
        return text.replace("\n", ending).encode(encoding)

    ctx = context_of({"a.txt": saved("Café\nold one\nold two\n€ 5\n")})
    assert read_file(ctx, "a.txt") == "Café\nold one\nold two\n€ 5\n"
    edit_file(ctx, "a.txt", "one\nold two", "é\n\\1")
    assert ctx.read_bytes("a.txt") == saved("Café\nold é\n\\1\n€ 5\n")
    write_file(ctx, "a.txt", "né\nw\n")
    assert ctx.read_bytes("a.txt") == saved("né\nw\n")


def test_an_edit_leaves_every_other_byte_alone():
    ctx = context_of({"a.txt": b"a\r\nb\n\x81c\rd"})
    edit_file(ctx, "a.txt", "b", "B")
    assert ctx.read_bytes("a.txt") == b"a\r\nB\n\x81c\rd"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("x = 1", "", "more than once in a.py, at lines 1 and 3"),
        ("y  =  2", "", "other white space it stands at line 2"),
        ("z", "", "not in a.py"),
        ("", "z", "empty"),
        ("y", "→", "which has no '→'"),
    ],
)
def test_an_edit_that_cannot_be_made_says_why(old, new, message):
    ctx = context_of({"a.py": b"x = 1\ny = 2\nx = 1  # caf\xe9\n"})
    with pytest.raises(ToolError, match=message):
        edit_file(ctx, "a.py", old, new)
    assert not ctx.workspace.layer


def test_a_range_of_lines_and_the_source_of_a_page_can_be_read():
    ctx = context_of({"a.txt": "1\n2\x0c2\n3\n4", "a.html": PAGE})
    assert read_file(ctx, "a.txt", 2, 3) == "2\x0c2\n3\n"
    assert read_file(ctx, "a.txt", 4, 99) == "4"
    assert read_file(ctx, "a.html", raw=True) == PAGE
    with pytest.raises(ToolError, match="lines 1 to 4"):
        read_file(ctx, "a.txt", 5)


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("secret.pdf", pdf("x", password="p"), "encrypted"),
        ("cut.pdf", pdf("x")[:150], "damaged"),
        ("secret.docx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        ("cut.xlsx", workbook(a=[[1]])[:500], "damaged"),
        ("old.doc", b"\xd0\xcf\x11\xe0" + bytes(99), "damaged"),
        ("empty.pptx", b"", "empty"),
        ("plans.7z", b"7z\0\0\1", "pack it as ZIP"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_named_and_the_others_still_work(path, content, cause):
    ctx = context_of({path: content, "good.md": "The fee is 12."})
    with pytest.raises(ToolError, match=f"cannot read {path}: .*{cause}"):
        read_file(ctx, path)
    found = [(each["path"], each["place"]) for each in search_files(ctx, "fee")]
    assert found == [("good.md", "line 1"), (path, "not searched")]


def test_an_oversized_file_is_refused_without_being_fetched():
    ctx = context_of({"huge.txt": "stands in for a huge file"})
    ctx.workspace.view.tree["huge.txt"] = Entry("0" * 64, 200_000_000)
    with pytest.raises(ToolError, match=r"huge.txt.*over the limit"):
        read_file(ctx, "huge.txt")


def test_search_ranks_by_meaningful_words_and_names_and_gives_places():
    filler = "What is the point of all of this, and who is it for? " * 5
    ctx = context_of(
        {
            "acme.md": f"# Acme\n\n{filler}\n\n## Pricing\n\n{filler}\n\nWe are charging 40 dollars monthly.\n",
            "globex.pdf": pdf("Welcome", "We are charging 55 dollars monthly."),
            "code.py": "def parseInvoiceTotal(): ...",
            "tokyo.txt": "東京の人口は多い。",
            **{f"other{number}.txt": filler for number in range(5)},
        }
    )
    best = search_files(ctx, "What does Acme charge monthly?")[0]
    assert best == {"path": "acme.md", "place": "line 9, under: Pricing", "text": "We are charging 40 dollars monthly."}
    best = search_files(ctx, "What does Globex charge monthly?")[0]
    assert (best["path"], best["place"]) == ("globex.pdf", "page 2, line 5")
    assert read_file(ctx, "globex.pdf", 5, 5).strip() == best["text"]
    assert [search_files(ctx, query)[0]["path"] for query in ("invoice total", "人口")] == ["code.py", "tokyo.txt"]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("Zahlung", "Die Zahlungsfrist endet."),
        ("Lohn", "Der Stundenlohn steigt."),
        ("Lieferungen", "Eine Lieferung fehlt."),
        ("Mietvertrag", "Der Vertrag endet."),
        ("Grösse", "Die Größe zählt."),
        ("Schroeder", "Frau Schröder"),
        ("Schröder", "Frau Schroeder"),
        ("поставка", "Сроки поставки товаров"),
        ("счёта", "Оплата по счету"),
        ("배송비는", "배송비가 없습니다"),
        ("termination", "early termi-\nnation"),
    ],
)
def test_search_finds_other_forms_of_a_word(query, text):
    ctx = context_of({"a.txt": text, "b.txt": "Nothing of the kind. Ничего. 아무것"})
    assert [each["path"] for each in search_files(ctx, query)] == ["a.txt"]


def test_the_word_itself_ranks_above_a_compound():
    files = {"a.txt": "Zahlungsfrist", "b.txt": "Eine lange Frist gilt", "c.txt": "x", "d.txt": "y"}
    assert [each["path"] for each in search_files(context_of(files), "Frist")] == ["b.txt", "a.txt"]


def test_search_names_every_file_that_it_could_not_read():
    files = {f"{number}.bin": b"\0\1\2" * 9 for number in range(9)} | {"z.pdf": b"cut"}
    found = search_files(context_of(files), "fee")
    assert found[0]["path"] == "z.pdf"
    assert all(path in " ".join(each["text"] for each in found) for path in files)


@pytest.mark.parametrize("query", ["", '"', "NEAR(a b) OR *", "name: x", "\0", "— …", "a " * 9_999])
def test_nothing_in_a_query_is_syntax(query):
    assert search_files(context_of({"f.txt": "hello"}), query) == []


def test_a_long_line_is_cut_into_passages_that_can_be_quoted():
    text = " ".join(f"Sentence number {number} is here." for number in range(300))
    passages = search(workspace_of({"long.txt": text}), "sentence", 100).passages
    assert all(len(each["text"]) <= 1_100 and each["text"] in text for each in passages)
    assert sum(each["text"].count("Sentence") for each in passages) == 300


def test_tasks_share_an_index_but_never_each_others_files():
    files = {"a.txt": "shared index apple", "b.txt": "shared index banana"}
    first = workspace_of(files)
    first.write("draft.txt", b"private apple")
    first.delete("b.txt")
    assert {each["path"] for each in search(first, "apple banana", 9).passages} == {"a.txt", "draft.txt"}
    second = workspace_of(files, store=(store := Store()))
    assert {each["path"] for each in search(second, "apple banana", 9).passages} == {"a.txt", "b.txt"}
    assert not any("a.txt" in each for each in store.fetched)
    assert search(workspace_of({"c.txt": "another tenant"}), "apple banana", 9).passages == []


def test_a_glance_at_a_large_folder_reads_a_bounded_part_chosen_by_name(monkeypatch):
    monkeypatch.setattr("goalgraph_workers.files.search._GLANCE_FILES", 5)
    files = {f"{number}.txt": f"price {number}" for number in range(50)} | {"zebra.txt": "price 99"}
    workspace = workspace_of(files, store=(store := Store()))
    assert glance(workspace, "the price of a zebra", 1, workspace.scan())[0]["path"] == "zebra.txt"
    assert sum("path=" in each for each in store.fetched) == 5
