"""Prompts that do not fit, and the record of what a model was told."""

from itertools import pairwise

import pytest
from pydantic_ai.usage import RequestUsage

from goalgraph.testing import HttpFault, call, finish, scripted_model
from goalgraph_workers.models.context import ContextWindow, Prompt, was_truncated
from tests.unit.models.attempts import Agent


def prompt_of(*results, fixed=""):
    return Prompt([], None, [fixed], list(results), 0, False, None)


@pytest.mark.parametrize(
    "overflow",
    [
        HttpFault(400, "the request exceeds the available context size, try increasing it"),
        HttpFault(500, 'AnthropicException - {"message": "prompt is too long: 9000 tokens > 3000 maximum"}'),
    ],
)
def test_an_opening_that_overflows_is_condensed_and_a_later_attempt_comes_the_same_way(model, overflow):
    def within_limit(reply):
        return lambda asked: overflow if len(asked.text) > 9_000 else reply

    model.on_task("", within_limit(finish("In short.")))
    inputs = {"b": {"value": {"inline": "word " * 5_000}}}
    agent = Agent(model.url, inputs=inputs)
    assert agent.run() == "In short."
    assert "notes on a part" in model.calls[-1].text
    assert sum(each.text.count("word") for each in model.calls if each.tokens) >= 4_990
    calls, later = len(model.calls), Agent(model.url, inputs=inputs, journal=agent.steps)
    later.blobs = agent.blobs
    assert (later.run(), len(model.calls)) == ("In short.", calls)


def test_what_cannot_be_condensed_fails_in_the_servers_words(model):
    model.on_task("", HttpFault(400, "prompt is too long: 9 tokens > 8 maximum"))
    failure = Agent(model.url).failure()
    assert (failure.code, len(model.calls)) == ("context_too_long", 1) and "9 tokens > 8" in failure.message


def test_the_rate_is_learnt_from_usage():
    room, table = ContextWindow(10_000), "1,2;" * 5_000
    assert room.fit([], [table], 1_000, in_strides=False) == [table]
    room.learn(prompt_of(table[:4_000]), 4_000)
    assert len(*room.fit([], [table], 1_000, in_strides=False)) == 9_000
    assert len(*ContextWindow(10_000).fit([], ["价" * 20_000], 1_000, in_strides=False)) == 9_000


def test_a_full_context_keeps_its_start_for_several_turns():
    results = [f"{number:04}" * 250 for number in range(60)]
    turns = [ContextWindow(10_000).fit([], results[:count], 0, in_strides=True) for count in range(31, 61)]
    changes = sum(after[:-1] != before for before, after in pairwise(turns))
    assert changes <= 4 and all(sum(map(len, each)) <= 30_000 for each in turns)


@pytest.mark.parametrize(
    ("words", "usage", "verdict"),
    [
        (6_000, {"input_tokens": 4_096}, True),
        (3_500, {"input_tokens": 2_050}, True),
        (3_000, {"input_tokens": 4_096}, False),
        (6_000, {"input_tokens": 5}, False),
        (6_000, {"input_tokens": 2_000, "cache_read_tokens": 500}, False),
    ],
)
def test_silent_truncation_shows_in_the_usage(words, usage, verdict):
    assert was_truncated(prompt_of("word " * words), RequestUsage(**usage), ContextWindow(128_000)) is verdict


def test_a_reply_to_a_truncated_prompt_is_not_acted_on(model, monkeypatch):
    completion = scripted_model._completion
    usage = {"prompt_tokens": 4_096, "completion_tokens": 1, "total_tokens": 4_097}
    monkeypatch.setattr(scripted_model, "_completion", lambda *given: completion(*given) | {"usage": usage})
    model.on_task("", "A guess")
    assert "OLLAMA_CONTEXT_LENGTH" in Agent(model.url, spec={"objective": "word " * 6_000}).failure().message


def test_each_step_stores_only_what_the_model_was_newly_told(model):
    model.on_task("", *(call("calculate", expression=f"{number}*7") for number in range(1, 4)), finish("42"))
    agent = Agent(model.url, role={"instructions": "Be exact.", "max_steps": 4}, feedback=["Too slow."])
    agent.run()
    first, *between, last = (step.told.inline for step in agent.steps if step.kind == "model")
    system, opening = (each["content"] for each in model.calls[0].body["messages"])
    assert (first["instructions"], first["opening"]) == (system, opening) and "Too slow." in opening
    assert [each["name"] for each in first["tools"]] == ["calculate", "finish", "give_up"]
    assert between == [{"messages": [each.last]} for each in model.calls[1:3]]
    assert [each["name"] for each in last["tools"]] == ["finish", "give_up"]
