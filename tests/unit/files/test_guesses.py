"""A guess about a table loses nothing in silence, and the caller can overrule it."""

import json
import random

import pytest

from goalgraph import ToolError
from goalgraph_shared.tables.notations import decimal_comma, decimal_point
from goalgraph_workers.files.tables import describe_tables
from goalgraph_workers.files.tables.catalog import Catalog
from goalgraph_workers.tools.builtin.files import query_tables, read_file, search_files, write_table
from tests.unit.files.samples import workbook
from tests.unit.files.workspaces import context_of, workspace_of


def ask(content, sql="FROM t", path="t.csv", **layout):
    """Return the names and rows, and the caveats as one text."""
    ctx = context_of({path: content})
    rows = query_tables(ctx, sql, {"t": layout} if layout else None)
    return [list(rows[0]), *(list(row.values()) for row in rows)], "\n".join(ctx.workspace.caveats)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *((cell, "7.50") for cell in ["+ $7.50", "$ +7.50", "7.50+", "kr 7.50", "kr.7.50", "7.50kr", "R$ 7.50"]),
        *((cell, "-7.50") for cell in ["-$7.50", "$-7.50", "$ (7.50)", "7.50- €", "7.50 EUR-", "\u2212 7.50 SEK"]),
        ("Fr. 1'200.-", "1200"),
        *((cell, None) for cell in ["65+", "5€50", "--5", "(5", "$5 €", "CAD101", "1-2", "kr"]),
    ],
)
def test_signs_spaces_and_currencies_stand_in_any_usual_order(cell, value):
    assert decimal_point(cell) == value
    assert decimal_comma("kr 1.200,-") == "1200"


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("2024-05-01,Rent,,9.00\n2024-05-02,Tea,1.50,\n2024-05-03,Jam,2.50,\n", 3),
        ("2024-05-01,4,,,\n2024-05-02,5,a,b,c\n2024-05-03,6,d,e,f\n", 3),
        ("Al,1990\nBo,1985\n", 2),
        (",0,1\n0,5,6\n1,7,9\n", 2),
        ("land,2021,2022\nx,1990,15\ny,7,9\n", 2),
        ("name,score\nAl,absent\nBo,5\nCy,6\n", 3),
        ("Scores\nname,score\nAl,absent\nBo,5\nCy,6\n", 3),
        ("name,city,age\nAl,Ayr,5\nBo,Ely,6\nCy,Rye,\n", 3),
    ],
)
def test_a_row_that_is_typed_like_the_rest_is_data(content, rows):
    assert len(ask(content)[0]) == 1 + rows


NOTED = "Stock\nby Al,,draft\nkeep,this,order\npart,n,since\nnut,4,2024-01-05\npart,n,\nbolt,9,2024-02-06\n,see Bo,\n"


def test_each_row_that_is_left_out_is_named():
    rows, caveats = ask(NOTED)
    assert rows == [["part", "n", "since"], ["nut", 4, "2024-01-05"], ["bolt", 9, "2024-02-06"]]
    assert caveats == (
        "t.csv: left out above the table: row 1 'Stock', row 2 'by Al draft', row 3 'keep this order'; "
        "left out as repeats of the header: row 6 'part n'; left out as notes below the table: row 8 'see Bo'"
    )


def test_cells_that_become_null_are_named_where_the_query_has_their_column():
    content = "k,a,b\nx,1,5\ny,#REF!,ask\nz,n/a,7\n"
    assert ask(content, "SELECT sum(a) FROM t")[1] == "t.csv: the column a has null for row 3 '#REF!', row 4 'n/a'"
    assert ask(content, "SELECT sum(b) FROM t_clean")[1] == "t.csv: the column b has null for row 3 'ask'"
    assert ask(content, "SELECT k, b FROM t")[1] == ""


def test_raw_rows_are_shown_only_where_the_layout_is_in_doubt():
    told = describe_tables(workspace_of({"t.csv": NOTED}))
    assert '"header_row"' in told and "\n    3: keep | this | order\n" in told and "\n    8:  | see Bo" in told
    assert describe_tables(workspace_of({"t.csv": "a,b\nx,1\n"})).count("\n") == 2


def test_the_caller_overrules_the_guesses():
    assert ask("a,b\nc,d\n", header_row=0)[0] == [["column_1", "column_2"], ["a", "b"], ["c", "d"]]
    assert ask("5,10\n1,2\n", header_row=1)[0] == [["5", "10"], [1, 2]]
    assert ask("a,b\nx,y,z\n1,2\n3,4\n5,6,7\n", header_row=2)[0][0] == ["x", "y", "z"]
    assert ask("a,b\nx,1\nNote: y,\n", skip_rows=[])[0][-1] == ["Note: y", None]
    rows, caveats = ask("a,b\nx,1\nTotal,5\nall,6\n", "SELECT sum(b) FROM t", skip_rows=[4])
    assert rows[1] == [6] and "left out as asked: row 4 'all 6'" in caveats and "counted as data" in caveats


def test_a_layout_holds_for_its_sheet_and_for_written_tables():
    ctx = context_of({"b.xlsx": workbook(One=[["a", "b"], ["x", 1]], Two=[["c", "d"], ["y", "z"]])})
    write_table(ctx, "out.csv", sql="FROM b, b_two", layouts={"b_two": {"header_row": 0}})
    assert ctx.read_text("out.csv") == "a,b,column_1,column_2\nx,1,c,d\nx,1,y,z\n"
    with pytest.raises(ToolError, match="unknown table 'c'"):
        query_tables(ctx, "FROM b", {"c": {"header_row": 1}})
    with pytest.raises(ToolError, match="no row 9"):
        query_tables(ctx, "FROM b", {"b": {"header_row": 9}})


@pytest.mark.parametrize(
    ("rows", "found"),
    [
        ("a,70\nb,20\nYhteensä,90", [4]),
        ("a,1000.4\nb,2000.3\nc,500.1\nRazem,3500.9", [5]),
        ("a,1\nb,2\nTotal,4", [4]),
        ("a,70\nb,20\n,90", [4]),
        ("a,7\nSubtotal,7\nb,2\nc,3\nSubtotal west,5", [3, 6]),
        ("a,7\nb,2\nNorr,9\nc,5\nd,1\nSöder,6\nAlla,15", [4, 7, 8]),
        ("All,15\nN,9\na,7\nb,2\nS,6\nc,5\nd,1", [2, 3, 6]),
        ("a,7\nb,2\nN,9\nc,5\nd,1\nS,6\nX,15\ne,3\nf,1\nE,4\ng,8\nh,3\nW,11\nY,15\nZ,30", [4, 7, 8, 11, 14, 15, 16]),
        ("a,70,3\nb,20,5\nWorld,90,8", [4]),
        ("a,5,1.5,3\nb,7,2.5,4\nc,1,3,9\nKopā,13,2.33,5", [5]),
        ("a,4,in\nb,9,out\nc,3,in\nTurnover,7,in\nTurnover,9,out", [5, 6]),
        ("Turnover,900\nCosts,400\nTotal Fitness,30", []),
        ("World,900\na,700\nb,200", []),
        ("a,10\nb,20\nc,30", []),
        ("a,0.6,x\nb,0.4,x\nc,1,\nd,0.5,y", []),
        ("a,1,50\nb,1,71\nc,2,13\nd,4,22", []),
        ("a,100\nb,-100\nc,40\nd,40", []),
        ("2024-01-01,7\n2024-01-02,2\n2024-01-03,9", []),
    ],
)
def test_a_total_needs_more_than_one_column_that_adds_up(rows, found):
    assert totals("item,n,o,p\n" + rows) == found


def totals(content):
    return Catalog(workspace_of({"t.csv": content})).tables("t.csv")[0].sheet.totals


def test_small_numbers_that_add_up_by_chance_are_no_totals():
    chance = random.Random(1)
    rows = (",".join([f"x{row}", *(str(chance.randint(1, 4)) for _ in range(6))]) for row in range(200))
    assert totals("name,a,b,c,d,e,f\n" + "\n".join(rows)) == []


def test_a_total_is_named_whether_it_is_counted_or_left_out():
    rows, caveats = ask("k,n\nWorld,90\na,70\nb,20\n", "SELECT sum(n) FROM t")
    assert rows[1] == [180] and caveats.endswith("the sum of other rows: row 2 'World 90'")
    rows, caveats = ask("k,n\na,70\nb,20\nSum,90\n", "SELECT sum(n) FROM t_clean")
    assert rows[1] == [90] and "row 4 'Sum 90' looks like a total, which t_clean leaves out" in caveats


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT max(trim(x)) FROM t",
        "SELECT y FROM (SELECT x AS y FROM t) ORDER BY y",
        "SELECT x FROM t ORDER BY ALL",
        "SELECT k FROM t WHERE #2 BETWEEN '1' AND '5'",
    ],
)
def test_a_guard_follows_a_column_through_the_query(sql):
    content = "k,x\na,9\nb,ask\nc,10\n"
    with pytest.raises(ToolError, match="sort by its letters"):
        ask(content, sql)
    assert ask(content, "SELECT TRY_CAST(x AS INT) AS x FROM t WHERE k != 'x > 1' ORDER BY x")[0][1] == [9]


@pytest.mark.parametrize(
    ("saved", "index"),
    [
        ({"k": {"0": "a", "1": "b"}, "n": {"0": 1, "1": None}}, []),
        ({"0": {"k": "a", "n": 1}, "1": {"k": "b", "n": None}}, []),
        ({"k": {"x": "a", "y": "b"}, "n": {"x": 1, "y": None}}, ["index", "x", "y"]),
        ({"k": {"3": "a", "7": "b"}, "n": {"3": 1, "7": None}}, ["index", 3, 7]),
        ({"x": {"k": "a", "n": 1}, "y": {"k": "b", "n": None}}, ["index", "x", "y"]),
    ],
)
def test_the_json_of_a_data_frame_is_a_table(saved, index):
    rows = [[*index[at : at + 1], *row] for at, row in enumerate([["k", "n"], ["a", 1], ["b", None]])]
    assert ask(json.dumps(saved), path="t.json") == (rows, "")


@pytest.mark.parametrize(("tool", "argument"), [(query_tables, "FROM t"), (read_file, "t.csv"), (search_files, "дней")])
def test_an_encoding_that_is_not_unicode_is_named(tool, argument):
    for encoding, caveats in [("cp1251", ["t.csv: it is not Unicode, and was read as cp1251"]), ("utf-16", [])]:
        ctx = context_of({"t.csv": "что,n\nТовар доставляется через десять дней,1\n".encode(encoding)})
        tool(ctx, argument)
        assert ctx.workspace.caveats == caveats
