import pytest

from goalgraph.cli.batch_files import read_rows, typed_cell
from goalgraph.cli.batch_items import items_of
from goalgraph_shared.problems import InvalidInput

INPUTS = {"order_id": {"type": "string"}, "who": {"type": "string"}}
NAME = "Иван Петров из Москвы, вернул лампу"


@pytest.mark.parametrize(
    "content",
    [
        f'order_id,who,remark\n007,"{NAME}",x\n'.encode(),
        f"sep=;\r\nOrder ID;Who;remark\r\n007;{NAME};x\r\n".encode("cp1251"),
        f'\n,,\norder_id, who, remark\n007, "{NAME}", x\n\n'.encode("utf-16"),
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_inputs(content, tmp_path, capsys):
    (file := tmp_path / "rows.csv").write_bytes(content)
    items = items_of(read_rows(file).values(), INPUTS, goal=None, has_plan=True, from_csv=True)
    assert items == [{"goal": None, "inputs": {"order_id": "007", "who": NAME}}]
    assert "a column is not used: unknown input 'remark'" in capsys.readouterr().err


NUMBER = {"type": "number"}
WHOLE = {"type": "integer"}
DAY = {"type": "string", "format": "date"}


def column(tmp_path, content, schema):
    (file := tmp_path / "rows.csv").write_text(content)
    return {line: typed_cell(row["x"], schema) for line, row in read_rows(file).items()}


@pytest.mark.parametrize(
    ("content", "schema", "values"),
    [
        ("Refunds\n\nk;x\na;1.250,50\nb;-3 €\n", NUMBER, {4: 1250.5, 5: -3}),
        ('k,x\n"two\nlines","1,200"\nb,5\n', WHOLE, {3: 1200, 4: 5}),
        ("k;x\na;4.000\nb;2,00\n", {"anyOf": [WHOLE, {"type": "null"}]}, {2: 4000, 3: 2}),
        ("x\n31/01/2024\n01/02/2024\n5 Mar 2024\n", DAY, {2: "2024-01-31", 3: "2024-02-01", 4: "2024-03-05"}),
        ("k,x\na,TRUE\nb,False\n", {"type": "boolean"}, {2: True, 3: False}),
        ("k;x\na;1.250,50\n", {"type": "string"}, {2: "1.250,50"}),
        (
            "x,k\nSay hi,a\nWrite a long report about all of this,\n",
            {},
            {2: "Say hi", 3: "Write a long report about all of this"},
        ),
    ],
)
def test_cells_are_read_as_a_query_reads_them(content, schema, values, tmp_path):
    assert column(tmp_path, content, schema) == values


@pytest.mark.parametrize(
    ("content", "schema", "message"),
    [
        ("k,x\na,4.000\n", WHOLE, "rows.csv:2: x: '4.000' may be thousands"),
        ("k;x\na;1.250\n", NUMBER, "rows.csv:2: x: '1.250' has two readings"),
        ("x\n01/02/2024\n", DAY, "rows.csv:2: x: '01/02/2024' has two readings"),
        ("x\n30/01/2024\n45000\n", DAY, "rows.csv:2: x: .* also holds '45000'"),
        ("k,x\na,1\nb,2\nc,ask\n", NUMBER, "rows.csv:4: x: 'ask' is not read as a number"),
        ("k,x\na,1\nb,2\nTotal,3\n", NUMBER, "rows.csv:4: 'Total' looks like a total"),
        ("a,1\nb,2\n", NUMBER, "column 1 has no heading"),
    ],
)
def test_a_cell_that_cannot_be_read_is_named(content, schema, message, tmp_path):
    with pytest.raises(InvalidInput, match=message):
        column(tmp_path, content, schema)


def test_rows_that_are_left_out_are_named(tmp_path, capsys):
    assert column(tmp_path, "Refunds\nk,x,y\na,1,2\nSource: the shop\n", NUMBER) == {3: 1}
    warning = capsys.readouterr().err
    assert "row 1 'Refunds'" in warning and "row 4 'Source: the shop'" in warning
