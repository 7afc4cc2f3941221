"""The outputs of a `for_each` are a table."""

import pytest

from goalgraph import ToolError
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.work import Input
from goalgraph_shared.jsondata import encode
from goalgraph_workers.files.tables import describe_tables
from goalgraph_workers.tools.builtin.files import query_tables, write_table
from tests.unit.files.workspaces import Store, context_of


def fan_out(outputs, items=None):
    items = [f"{number}.txt" for number in range(len(outputs))] if items is None else items
    return Input(value=Value(inline=outputs), items=Value(inline=items))


def context(outputs, items=None, files=None, task="facts"):
    return context_of(files or {}, inputs={task: fan_out(outputs, items)})


def test_figures_and_dates_sum_and_sort_however_a_model_wrote_them():
    ctx = context(
        [
            {"total": "$1,200.10", "due": "3 Feb 2024", "tags": ["a", "b"], "payer": {"city": "Oslo"}},
            {"total": 95, "due": "2024-01-15", "tags": []},
            {"due": "December 1, 2023", "total": 0.2, "paid": True},
        ]
    )
    assert query_tables(ctx, "SELECT sum(total) AS sum FROM facts") == [{"sum": 1295.3}]
    assert query_tables(ctx, "SELECT item FROM facts ORDER BY total DESC LIMIT 1") == [{"item": "0.txt"}]
    assert query_tables(ctx, "SELECT item, due FROM facts ORDER BY due LIMIT 1") == [
        {"item": "2.txt", "due": "2023-12-01"}
    ]
    assert query_tables(ctx, "SELECT unnest(tags) AS tag FROM facts WHERE payer.city = 'Oslo'") == [
        {"tag": "a"},
        {"tag": "b"},
    ]


@pytest.mark.parametrize(
    ("outputs", "items", "rows"),
    [
        ([3, 0], ["1.10", "007"], [{"item": "1.10", "value": 3}, {"item": "007", "value": 0}]),
        (
            [[{"n": 1}, {"n": 2}], [], [{"n": 3}]],
            "abc",
            [{"item": i, "n": n} for i, n in zip("aac", (1, 2, 3), strict=True)],
        ),
        ([{"n": 1}], [{"id": 7}], [{"item": {"id": 7}, "n": 1}]),
        ([{"item": "chair"}], ["a"], [{"source_item": "a", "item": "chair"}]),
        (
            [{}, {"n": None}, {"n": 5}],
            "abc",
            [{"item": "a", "n": None}, {"item": "b", "n": None}, {"item": "c", "n": 5}],
        ),
        ([{"N": 1, "n": [2], 'a "b"': "x"}], [None], [{"item": None, "N": 1, "n_2": [2], 'a "b"': "x"}]),
    ],
)
def test_every_shape_of_output_gives_rows_beside_their_item(outputs, items, rows):
    ctx = context(outputs, list(items))
    assert query_tables(ctx, "FROM facts") == rows
    assert ctx.workspace.caveats == []


def test_items_with_no_output_are_named_to_the_model_and_in_a_caveat():
    ctx = context([{"total": 5}, None, {"total": 7}])
    assert query_tables(ctx, "SELECT count(*) AS n, sum(total) AS sum FROM facts") == [{"n": 2, "sum": 12}]
    [caveat] = ctx.workspace.caveats
    assert "1 of its 3 items" in caveat and caveat.endswith("1.txt")
    told = describe_tables(ctx.workspace)
    assert "Table facts (the outputs of facts; 2 rows)" in told and "total BIGINT" in told and "1.txt" in told


@pytest.mark.parametrize("outputs", [[], [None], [[]], [{"total": None, "name": None}]])
def test_a_table_with_no_values_can_still_be_summed_and_written(outputs):
    ctx = context(outputs)
    assert query_tables(ctx, "SELECT count(name) AS n, sum(f.total) AS sum FROM facts f") == [{"n": 0, "sum": None}]
    write_table(ctx, "a.csv", sql="SELECT item, lower(name) AS name FROM facts WHERE total > 3")
    assert ctx.read_text("a.csv") == "item,name\n"


def test_words_among_figures_are_guarded_as_in_a_file():
    ctx = context([{"n": 9}, {"n": 10}, {"n": "unknown"}])
    with pytest.raises(ToolError, match="facts_clean"):
        query_tables(ctx, "SELECT max(n) FROM facts")
    assert query_tables(ctx, "SELECT max(n) AS n FROM facts_clean") == [{"n": 10}]


def test_a_name_that_a_file_and_a_task_share_means_neither():
    ctx = context([{"n": 1}], files={"facts.csv": "n,m\n10,a\n"})
    with pytest.raises(ToolError, match=r"'facts\.csv' for the file, or facts_rows"):
        query_tables(ctx, "SELECT sum(n) FROM facts")
    assert query_tables(ctx, "SELECT a.n + b.n AS n FROM facts_rows a, 'facts.csv' b") == [{"n": 11}]
    assert query_tables(context([1], files={"facts.txt": "0.txt"}), "SELECT value FROM facts") == [{"value": 1}]


@pytest.mark.parametrize("name", ["read_each", '"Read-Each"'])
def test_an_id_with_a_hyphen_is_a_name(name):
    assert query_tables(context([1], task="Read-Each"), f"SELECT value FROM {name}") == [{"value": 1}]


def test_large_outputs_come_from_blobs_and_are_written_with_their_items():
    store = Store()
    outputs, items = ([{"n": n} for n in range(6_000)], [f"f{n}" for n in range(6_000)])
    given = Input(value=Value(blob=store.add(encode(outputs)).hash), items=Value(blob=store.add(encode(items)).hash))
    ctx = context_of({}, store=store, inputs={"facts": given})
    write_table(ctx, "all.csv", sql="FROM facts")
    assert ctx.read_text("all.csv").splitlines() == ["item,n", *(f"f{n},{n}" for n in range(6_000))]


def test_errors_say_why_a_task_is_no_table():
    ctx = context_of({}, inputs={"a": Input(value=Value(), absent="the task was skipped"), "b": Input(value=Value())})
    with pytest.raises(ToolError, match="because the task was skipped"):
        query_tables(ctx, "FROM a")
    with pytest.raises(ToolError, match="no for_each"):
        query_tables(ctx, "FROM b")
    with pytest.raises(ToolError, match="either"):
        write_table(ctx, "a.csv")
