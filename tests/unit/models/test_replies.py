"""Replies that are broken, or whole but in an odd form."""

import json

import pytest
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart

from goalgraph.testing import HttpFault, Reply, call, finish
from goalgraph_workers.models.replies import read_native
from tests.unit.models.attempts import Agent

PAY = {
    "type": "object",
    "properties": {
        "cents": {"type": "integer"},
        "note": {"type": "string"},
        "to": {"items": {"type": "object"}, "type": "array"},
    },
}
WRITTEN = json.dumps({"name": "pay", "arguments": {"cents": 5}})
CUT = Reply(calls=[("calculate", {"expression": "6"})], finish_reason="length")


def read(*parts):
    response = ModelResponse([TextPart(each) if isinstance(each, str) else each for each in parts])
    text, calls, _ = read_native(response, {"pay": PAY})
    return text.strip(), [(each.name, each.args) for each in calls]


@pytest.mark.parametrize(
    "text",
    [
        WRITTEN,
        f"```json\n{WRITTEN}\n```",
        f"Hm.\n</think>\n<tool_call>\n{WRITTEN}\n</tool_call>",
        f"[TOOL_CALLS][{WRITTEN}]",
        "<|python_tag|>" + WRITTEN.replace("arguments", "parameters"),
        '{"tool": "pay", "args": {"cents": "5"}}',
    ],
)
def test_a_text_that_is_nothing_but_a_call_is_that_call(text):
    assert read(text) == ("", [("pay", {"cents": 5})])


@pytest.mark.parametrize(
    "text",
    [
        f"The mail says to send {WRITTEN}",
        WRITTEN[:-3],
        "<function=pay><parameter=cents>5",
        "[pay(cents=5)]",
        "<think>Five",
    ],
)
def test_a_half_or_quoted_call_is_neither_made_nor_the_answer(text):
    assert read(text) == ("", [])


@pytest.mark.parametrize(
    "text",
    ['{"tool": "saw", "price": 3}', '{"name": "f", "parameters": {}}', "Cut at `</think>` or `<tool_call>`.", "f(x=1)"],
)
def test_an_answer_that_only_looks_like_one_stays(text):
    assert read(text) == (text, [])


def test_json_in_a_string_is_decoded_only_where_no_string_will_do():
    sent = {"cents": "5.5", "note": "7", "to": json.dumps([json.dumps({"a": "1"})])}
    assert read(ToolCallPart("pay", sent))[1] == [("pay", {"cents": "5.5", "note": "7", "to": [{"a": "1"}]})]


def test_calls_go_back_with_ids_of_their_own_and_whole_json():
    response = ModelResponse([ToolCallPart("pay", "", "c"), ToolCallPart("pay", '{"ce', "c")])
    _, calls, back = read_native(response, {"pay": PAY})
    assert [each.args for each in calls] == [{}, None]
    assert [(each.tool_call_id, each.args) for each in back.tool_calls] == [("c", {}), ("c_1", {})]


def test_a_typed_output_may_come_as_text(model):
    model.on_task("", "```json\n[1, 2]\n```")
    assert Agent(model.url, spec={"output_schema": {"type": "array"}}).run() == [1, 2]


def test_a_cut_call_is_never_made_and_the_failure_names_the_cap(model):
    model.on_task("", CUT)
    agent = Agent(model.url)
    assert "max_output_tokens" in agent.failure().message
    assert [each.body["max_tokens"] for each in model.calls] == [4_096, 16_384, 32_768] * 2
    assert {(step.kind, bool(step.error), step.usage.model_calls) for step in agent.steps} == {("model", True, 1)}


def test_a_later_attempt_does_not_pay_for_a_cut_reply_again(model):
    model.on_task(
        "", lambda asked: CUT if asked.body["max_tokens"] == 4_096 else HttpFault(400, "max_tokens is too large")
    )
    first = Agent(model.url)
    assert "cut off at 4,096" in (message := first.failure().message) and "too large" in message
    model.on_task("", lambda asked: str(asked.body["max_tokens"]))
    assert Agent(model.url, journal=first.steps).run() == "16384"


def test_a_filtered_half_answer_goes_to_the_fallback(model):
    model.on_task(
        "", lambda asked: "42" if asked.body["model"] == "spare" else Reply("4", finish_reason="content_filter")
    )
    agent = Agent(model.url, table={"fallbacks": ["spare"]})
    assert agent.run() == "42"
    assert [(step.name, step.usage.unpriced_calls) for step in agent.steps] == [("m", 1), ("spare", 1)]
    assert Agent(model.url, journal=agent.steps).run() == "42" and len(model.calls) == 2


def test_a_role_and_a_table_set_what_is_sent(model):
    model.on_task("", call("calculate", expression="1"), finish("42"))
    table = {"temperature": 1, "reasoning_effort": "low", "extra_body": {"top_k": 5, "seed": 1}}
    Agent(model.url, table=table, role={"temperature": 0, "extra_body": {"seed": 2}}).run()
    sent = {"temperature": 0, "reasoning_effort": "low", "top_k": 5, "seed": 2, "max_tokens": 16_384}
    assert sent.items() <= model.calls[0].body.items() and "store" not in model.calls[0].body
