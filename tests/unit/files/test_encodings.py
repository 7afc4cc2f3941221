import pytest

from goalgraph_shared.plans.plan_file import PlanFile
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.settings import Settings
from goalgraph_shared.text import decode_text
from goalgraph_workers.tools.builtin.files import edit_file, read_file
from tests.unit.files.workspaces import context_of


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp932", "納品は注文の十日後です。\n"),
        ("gbk", "货物应在订单确认后十天内交付。\n"),
        ("cp949", "상품은 주문 후 열흘 안에 배송됩니다.\n"),
        ("cp1251", "Товар доставляется через десять дней.\n"),
        ("koi8-r", "Товар доставляется через десять дней.\n"),
        ("iso8859-2", "Dostawa nastąpi w ciągu dziesięciu dni, część później.\n"),
        ("cp1253", "Η παράδοση των προϊόντων γίνεται σε δέκα ημέρες.\n"),
        ("cp1252", "item,price\nRent,£950\nFood,£50\n"),
        ("cp1252", "The café’s fee is £50, or 60 €.\n"),
        ("utf-8", "\x1b[31mfailed\x1b[0m\n"),
    ],
)
def test_text_is_read_and_edited_in_the_encoding_that_it_was_saved_in(encoding, text):
    ctx = context_of({"a.txt": f"{text}end".encode(encoding)})
    assert read_file(ctx, "a.txt") == f"{text}end"
    edit_file(ctx, "a.txt", "\nend", f"\n{text}")
    assert ctx.read_bytes("a.txt") == (text * 2).encode(encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_short_setting_is_never_taken_for_another_alphabet(encoding):
    assert decode_text("KEY=£50\n".encode(encoding)) == "KEY=£50\n"


@pytest.mark.parametrize("text", ['\n// monthly\n{"tasks": []}', '{"goal": "http://a",\n"tasks": [] /* none */}'])
def test_a_comment_in_a_json_plan_is_named_as_the_cause(tmp_path, text):
    (tmp_path / "plan.json").write_text(text)
    with pytest.raises(InvalidInput, match=r"plan.json:2: JSON takes no /[/*] comments"):
        PlanFile(tmp_path / "plan.json").load()


def test_a_log_level_may_be_in_capitals():
    assert Settings(log_level="INFO").log_level == "info"
