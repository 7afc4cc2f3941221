import io
import json
import unicodedata
from datetime import date

import duckdb
import openpyxl
import pytest

from goalgraph import ToolError
from goalgraph_workers.files.tables import describe_tables, query
from goalgraph_workers.tools.builtin.files import query_tables, write_table
from tests.unit.files.samples import binary_workbook, strict, workbook
from tests.unit.files.workspaces import Store, context_of, workspace_of

CLEAN = "name,zip,day,amount\nCafé,01234,2024-01-15,1250.50\nB & B,90210,2024-02-03,-0.25\n"
ROWS = [
    {"name": "Café", "zip": "01234", "day": "2024-01-15", "amount": 1250.5},
    {"name": "B & B", "zip": "90210", "day": "2024-02-03", "amount": -0.25},
]
GERMAN = "name;zip;day;amount\nCafé;01234;15.01.2024;1.250,50\nB & B;90210;03.02.2024;-0,25\n"
SHEET = [
    ["Orders"],
    [],
    [None, *ROWS[0]],
    [None, "Café", (1234, "00000"), (date(2024, 1, 15), "d/m/yy"), 1250.5],
    [None, "B & B", "90210", "3 Feb 2024", "-0,25"],
]
FORMS = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.tsv": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows.csv": CLEAN.encode("cp1252"),
    "bare_cr.csv": CLEAN.replace("\n", "\r"),
    "german.csv": GERMAN,
    "hinted.csv": "sep=;\n" + GERMAN,
    "thousands.csv": CLEAN.replace("1250.50", '"$1,250.50"').replace("-0.25", "($0.25)"),
    "spaced.csv": GERMAN.replace("1.250", "1\u00a0250").replace("B & B", "B\u00a0& B"),
    "titled.csv": "Orders, all of them\nExported:,2024-05-01\n\n" + CLEAN + "\nSource: the shop\n",
    "padded_title.csv": "Orders;;;\n;;;\n" + GERMAN,
    "gaps.csv": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "padded.csv": CLEAN.replace(",", " , ").replace("\n", ",\n"),
    "units.csv": CLEAN.replace("amount\n", "amount\n,,,€\n"),
    "american.csv": CLEAN.replace("2024-01-15", "1/15/2024").replace("2024-02-03", "2/3/2024"),
    "decomposed.csv": unicodedata.normalize("NFD", CLEAN),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "records.json": json.dumps({"count": 2, "items": ROWS}).encode("utf-16"),
    "wrapped.json": json.dumps({"ok": True, "data": {"page": {"items": ROWS}}}),
    "export.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "page.xls": "<html><table><tr><td>" + GERMAN.replace(";", "<td>").replace("\n", "<tr><td>"),
    "packed.xlsb": binary_workbook(list(ROWS[0]), *(row.values() for row in ROWS)),
    "strict.xlsx": strict(workbook(Data=SHEET)),
    "lines.jsonl": "\n".join(map(json.dumps, ROWS)),
    "book.xlsx": workbook(Cover=[["Read me"], ["Some words"]], Data=SHEET),
}


def ask(sql, **files):
    return query_tables(context_of({f"{name}.csv": content for name, content in files.items()}), sql)


@pytest.mark.parametrize("path", FORMS)
def test_a_table_gives_the_same_rows_however_it_was_saved(path):
    assert query_tables(context_of({path: FORMS[path]}), f"SELECT * FROM {path.partition('.')[0]}") == ROWS


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("x\n1,5\n2,25\n", [1.5, 2.25]),
        ('x\n"Smith, Jo"\nLee\n', ["Smith, Jo", "Lee"]),
        ('x,y\n"1,234",a\n5,b\n', [1234, 5]),
        ("x;y\n1.234;0,5\n5;1\n", [1234, 5]),
        ("x,y\n01/02/2024,25/12/2024\n", ["2024-02-01"]),
        ("x,y\n1,a\nn/a,b\n#DIV/0!,c\n", [1, None, None]),
        ("x,y\nNA,a\nDE,b\n", ["NA", "DE"]),
        ("x,y\n$5,a\n€6,b\n", ["$5", "€6"]),
        ("x,y\n12.5%,a\n", [0.125]),
        ("day,x\n2024-01-15,£37.50\n2024-01-16,£3\n".encode("cp1252"), [37.5, 3]),
        ("x,y\n12345678901234567890,a\n", ["12345678901234567890"]),
        ("x,y\n+4915112345678,a\n", ["+4915112345678"]),
        ("x,y\n1.2.10,a\n", ["1.2.10"]),
        ('x,y\n"two\nlines",a\n', ["two\nlines"]),
        ("Staff, by city\nx,y,z\na,b,c\nd,e,f\n", ["a", "d"]),
        ("x,2023,2024\na,1,2\n", ["a"]),
        ("x,y\n" + "1,a\n" * 6_000 + "late text,b\n", ["1"] * 6_000 + ["late text"]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_columns_type_comes_from_all_of_its_cells(content, values):
    assert [row["x"] for row in ask("SELECT x FROM t", t=content)] == values


def test_sums_of_money_are_exact_and_a_table_without_a_header_loses_no_row():
    assert ask("SELECT sum(column_2) AS s FROM t", t="a,0.1\nb,0.2\n") == [{"s": 0.3}]


@pytest.mark.parametrize(
    ("content", "doubt", "said", "answer"),
    [
        ("x,y\n01/02/2024,a\n", "day or the month first", "strptime(x, '%d/%m/%Y')::DATE", "2024-02-01"),
        ("x;y\n1.234;a\n", "thousands or decimals", "replace(x, '.', '')::DOUBLE", 1234),
    ],
)
def test_an_ambiguous_column_is_not_guessed(content, doubt, said, answer):
    assert doubt in describe_tables(workspace_of({"t.csv": content}))
    assert ask("SELECT x FROM t", t=content)[0]["x"] in content
    with pytest.raises(ToolError, match=f"column x of t.csv is ambiguous.*{doubt}"):
        ask("SELECT max(x) FROM t", t=content)
    assert ask(f"SELECT {said} AS x FROM t", t=content) == [{"x": answer}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "empty"), ('a,b\n1,"open\n2,x\n', "row 2 is never closed"), ("a,b\n1,2\n1,2\n1,2,3\n", "row 4 has 3 cells")],
)
def test_a_broken_table_is_named_and_the_others_still_work(content, cause):
    with pytest.raises(ToolError, match=f"cannot read bad.csv: .*{cause}"):
        ask("FROM bad", bad=content, good=CLEAN)
    assert ask("SELECT count(*) AS bad FROM good", bad=content, good=CLEAN) == [{"bad": 2}]


def test_every_file_and_sheet_has_a_name(tmp_path):
    duckdb.sql("SELECT 7 AS n").write_parquet(str(tmp_path / "p"))
    files = {
        unicodedata.normalize("NFD", "Übersicht März.CSV"): "n\n1\n",
        "2023/sales.csv": "n\n2\n",
        "sales.csv": "n\n3\n",
        "book.xlsx": workbook(**{"One": [["n"], [4]], "Q 2": [["n"], [5]]}),
        "nested.json": '[{"a": {"n": 6}}]',
        "it's.parquet": (tmp_path / "p").read_bytes(),
    }
    names = {"übersicht_märz": 1, '"Übersicht März"': 1, "t_2023_sales": 2, "'2023/sales.csv'": 2, "sales": 3}
    names |= {"book": 4, "book_q_2": 5, "(SELECT a.n FROM nested)": 6, "it_s": 7}
    ctx = context_of(files)
    assert {name: query_tables(ctx, f"SELECT n FROM {name}")[0]["n"] for name in names} == names


def test_a_model_is_told_columns_types_and_samples_and_again_when_it_errs():
    told = describe_tables(workspace_of({"order.csv": CLEAN, "notes.md": ""}))
    assert told.splitlines()[0] == 'Table "order" (order.csv; 2 rows)'
    assert '  zip VARCHAR, such as "01234","90210"' in told
    with pytest.raises(ToolError, match="amount DECIMAL"):
        ask("SELECT price FROM t", t=CLEAN)
    with pytest.raises(ToolError, match="did you mean 'orders'"):
        ask("FROM ordrs", orders=CLEAN)


def test_only_the_tables_that_are_needed_are_fetched():
    files = {f"t{number}.csv": f"n\n{number}\n" for number in range(50)}
    ctx = context_of(files, store=(store := Store()))
    assert query_tables(ctx, "FROM t41") == query_tables(ctx, "FROM t41") == [{"n": 41}]
    assert "Table t33" in describe_tables(ctx.workspace, "sum up t33.csv")
    assert [each.partition("path=")[2] for each in store.fetched[1:]] == ["t41.csv", "t33.csv"]


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_csv('{folder}/outside.csv')",
        "FROM '{folder}/outside.csv'",
        "FROM t, read_text('{folder}/*')",
        "FROM glob('{folder}/*')",
        "COPY t TO '{folder}/new.csv'",
        "SELECT 1; COPY t TO '{folder}/new.csv'",
        "COPY (PIVOT t ON name) TO '{folder}/new.csv'",
        "ATTACH '{folder}/new.db'",
        "SET enable_external_access = true",
        "DROP VIEW t",
    ],
)
def test_a_query_only_reads_and_only_its_tables(sql, tmp_path):
    (tmp_path / "outside.csv").write_text("a\nclassified\n")
    with pytest.raises(ToolError, match=r"only the task's tables|exactly one SELECT"):
        ask(sql.format(folder=tmp_path), t=CLEAN)
    assert [each.name for each in tmp_path.iterdir()] == ["outside.csv"]


def test_pivots_work_and_every_value_is_json():
    assert ask("PIVOT t ON k USING sum(n)", t="k,n\na,1\nb,2\na,3\n") == [{"a": 4, "b": 2}]
    assert ask("SELECT 1 AS a, 'nan'::DOUBLE AS a, [DATE '2024-01-02'] AS b") == [
        {"a": 1, "a_2": None, "b": ["2024-01-02"]}
    ]


def test_a_query_is_bounded_in_rows_and_time(monkeypatch):
    with pytest.raises(ToolError, match="LIMIT and OFFSET"):
        ask("FROM range(1_000_000_000)")
    monkeypatch.setattr(query, "MAX_SECONDS", 0.2)
    with pytest.raises(ToolError, match="took more than"):
        ask("SELECT max(hash(range)) FROM range(1_000_000_000_000)")


def test_written_text_never_becomes_a_formula_and_reads_back_as_it_was():
    texts = ["=1+1", "+x", "-2+3", "@SUM(A1)", "007", "#N/A", 'a,"b"\nc']
    rows = [{"=name": text, "n": -1.5, "day": "2024-01-15"} for text in texts]
    ctx = context_of({})
    for path in ("a.csv", "b.xlsx"):
        write_table(ctx, path, [*rows, None])
        assert query_tables(ctx, f"FROM {path[0]}") == rows
    assert ctx.read_text("a.csv").startswith("'=name,n,day\n'=1+1,-1.5,2024-01-15\n'+x")
    sheet = openpyxl.load_workbook(io.BytesIO(ctx.read_bytes("b.xlsx"))).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [(text, "s") for text in ["=name", *texts]]
    write_table(ctx, "c.xlsx", rows)
    assert ctx.read_bytes("c.xlsx") == ctx.read_bytes("b.xlsx")
