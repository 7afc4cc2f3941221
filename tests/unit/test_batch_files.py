import pytest

from goalgraph.cli.batch_files import read_rows
from goalgraph.cli.batch_items import items_of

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


def test_a_whole_number_that_could_be_thousands_is_not_guessed():
    rows = [{"n": "4.000"}, {"n": "4000"}]
    items = items_of(rows, {"n": {"type": "integer"}}, goal=None, has_plan=True, from_csv=True)
    assert [each["inputs"]["n"] for each in items] == ["4.000", 4000]
