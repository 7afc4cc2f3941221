"""Tables as people lay them out, and the queries that such a layout would make wrong."""

from datetime import timedelta

import pytest

from goalgraph import ToolError
from goalgraph_workers.files.tables import describe_tables
from goalgraph_workers.tools.builtin.files import query_tables
from tests.unit.files.samples import edited, saved, workbook
from tests.unit.files.workspaces import context_of, workspace_of


def context(content):
    return context_of({"t.csv" if isinstance(content, str) else "t.xlsx": content})


def table(content, sql="FROM t"):
    rows = query_tables(context(content), sql)
    return [list(rows[0]), *(list(row.values()) for row in rows)]


PLAIN = [["Town", "Size"], ["Ayr", 5], ["Ely", 70]]
GROUPED = [["Town", "2023 In", "2023 Out", "2024 In", "2024 Out"], ["Ayr", 1, 2, 3, 4], ["Ely", 9, 8, 7, 6]]
LAYOUTS = {
    "merged header": (
        workbook(
            "A2:A3",
            "B2:C2",
            "D2:E2",
            S=[["Flows"], ["Town", 2023, None, 2024], [None, *["In", "Out"] * 2], *GROUPED[1:]],
        ),
        GROUPED,
    ),
    "exported header": (",2023,,2024,\nTown,In,Out,In,Out\nAyr,1,2,3,4\nEly,9,8,7,6\n", GROUPED),
    "needless groups": (",Where,\nNo,Town,Size\n1,Ayr,5\n", [["No", "Town", "Size"], [1, "Ayr", 5]]),
    "merged title": (workbook("A1:B1", S=[["Towns"], *PLAIN]), PLAIN),
    "merged down": (
        workbook("A2:A3", "C2:C3", S=[["Order", "Item", "Postage"], [7, "a", 5], [None, "b"]]),
        [["Order", "Item", "Postage"], [7, "a", 5], [7, "b", None]],
    ),
    "preamble": ("Run,17\nUnit,ha\n\nTown,Size\nAyr,5\nEly,70\n", PLAIN),
    "preamble with no gap": ("Run,17\nUnit,ha\nYear,Size\n2001,5\n2002,9\n", [["Year", "Size"], [2001, 5], [2002, 9]]),
    "units": ("Town,Size\n,ha\nAyr,5\nEly,70\n", PLAIN),
    "footer": ("Town,Size\nAyr,5\nEly,70\nSource: the census\n* estimated by us\n", PLAIN),
    "pages": ("Town,Size\nAyr,5\n\nTown,Size\nEly,70\n", PLAIN),
    "spacer": ("Town,A,,B,C\nAyr,1,,2,3\nEly,5,,6,\n", [["Town", *"ABC"], ["Ayr", 1, 2, 3], ["Ely", 5, 6, None]]),
    "durations": (
        workbook(S=[["Who", "Time"], ["a", (timedelta(hours=25.5), "[h]:mm")]]),
        [["Who", "Time"], ["a", 25.5]],
    ),
    "line break": (workbook(S=[["a", "b"], [1, "x_x000D_\ny"]]), [["a", "b"], [1, "x\ny"]]),
    "dates": ("a;b;c\n05.03.24;2024年3月5日;2024. 3. 5.\n", [[*"abc"], ["2024-03-05"] * 3]),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_table_is_found_in_its_layout(name):
    assert table(LAYOUTS[name][0]) == LAYOUTS[name][1]


@pytest.mark.parametrize(
    "content",
    [
        "Town,Size\nAyr,5\nEly,70\n\nRates\n\nTax,Rate\nVAT,20\n",
        "Town,Size,,,\nAyr,5,,Tax,Rate\nEly,70,,VAT,20\n",
        "Town,Size,,Tax,Rate\nAyr,5,,VAT,20\nEly,70,,,\n",
    ],
)
def test_a_further_table_has_its_own_name(content):
    assert table(content) == PLAIN
    assert table(content, "FROM t_table_2") == [["Tax", "Rate"], ["VAT", 20]]


def test_a_layout_that_may_be_two_tables_says_so():
    assert "may be two tables" in describe_tables(workspace_of({"t.csv": "a,b,,c,d\nx,1,,y,2\n"}))
    assert "may begin another" in describe_tables(workspace_of({"t.csv": "a,b\nc,d\n\ne,f\ng,h\n"}))


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_workbook_gives_its_visible_sheet_in_each_format(suffix):
    ctx = context_of({f"t.{suffix}": saved(f"sales.{suffix}")})
    sql = "SELECT sum(hours)::INT AS h, max(day) AS d, (SELECT price FROM t_old) AS p FROM t WHERE region = 'North'"
    assert query_tables(ctx, sql) == [{"h": 45, "d": "2024-02-03", "p": 40}]
    assert "this sheet is hidden" in describe_tables(ctx.workspace)


def test_new_kinds_of_table_take_no_name_and_prose_is_no_table():
    files = {"t.csv": "n\n1\n", "t.txt": "n|m\n2|0\n", "t.xls": saved("sales.xls"), "memo.txt": "Hi, Al.\nBye, Al.\n"}
    ctx = context_of(files)
    assert query_tables(ctx, "SELECT t.n, t_txt.n AS m FROM t, t_txt") == [{"n": 1, "m": 2}]
    told = describe_tables(ctx.workspace, "compare t.txt with memo.txt")
    assert "Table t_txt" in told
    assert "memo" not in told
    with pytest.raises(ToolError, match=r"memo.txt: it is not a table"):
        query_tables(ctx, "FROM memo")


@pytest.mark.parametrize("saved_value", [b"<v></v>", b"<v>0</v>"])
def test_formulas_with_no_saved_value_are_not_computed_with(saved_value):
    book = edited(workbook(S=[["n", "twice"], [4, "=A2*2"]]), (b"<v></v>", saved_value))
    with pytest.raises(ToolError, match=r"=A2\*2 have no saved values"):
        table(book, "SELECT avg(twice) FROM t")
    assert table(book, "SELECT sum(n * 2) AS s FROM t") == [["s"], [8]]


def test_a_total_changes_no_result_unawares():
    content = "item,n\na,70\nb,20\nToplam,90\n"
    for sql in ("SELECT sum(n) FROM t WHERE n > 0", "SELECT item FROM t ORDER BY n DESC LIMIT 1"):
        with pytest.raises(ToolError, match=r"'Toplam 90' looks like a total.*t_clean leaves out"):
            table(content, sql)
    for source in ("t WHERE item != 'Toplam'", "t WHERE item = 'Toplam'", "t_clean"):
        assert table(content, f"SELECT sum(n) AS n FROM {source}") == [["n"], [90]]
    assert table(content, "SELECT sum(n) AS n FROM t_raw") == [["n"], [180]]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["ask", "9", "1.200,50"], "'ask'"),
        (["2024-01-05", "soon", "2024-02-01"], "'soon'"),
        (["9 kg", "12 kg", "1 kg"], "'9 kg'"),
        (["5. März 2024", "1. Juli 2024", "2. Mai 2023"], "März"),
    ],
)
def test_figures_never_sort_as_text_without_a_word(cells, cause):
    content = "k;x\n" + "".join(f"{key};{cell}\n" for key, cell in zip("abc", cells, strict=True))
    for sql in ("SELECT max(x) FROM t", "SELECT x FROM t ORDER BY 1"):
        with pytest.raises(ToolError, match=f"text because of .*{cause}.*sort by its letters"):
            table(content, sql)
    assert table(content, f"SELECT k, x FROM t WHERE x = '{cells[1]}' ORDER BY k")[1] == ["b", cells[1]]


def test_the_clean_table_has_the_figures_alone():
    assert table("k;x\na;9\nb;ask\nc;1.200,50\n", "SELECT x FROM t_clean ORDER BY x") == [["x"], [9], [1200.5], [None]]
