import pytest

from goalgraph.testing import HttpFault, Reply, call, finish
from goalgraph_shared.contracts.outcome import TaskFailed
from tests.support import eventually
from tests.unit.models.attempts import Agent

ANSWER = 'The "first" half of it is here,\nand the second hälf of the answer comes a good deal later than that.'


def held(reply, agent, then=lambda: None):
    """Half is sent, and the rest once something more has been shown."""

    def script(_):
        before = len(agent.shown)
        return reply.with_midway(lambda: eventually(lambda: any(agent.shown[before:]), 10) and then())

    return script


def final_text(agent):
    return "".join(each or "\0" for each in agent.shown).rpartition("\0")[2]


@pytest.mark.parametrize(
    ("reply", "tool_calls"), [(Reply(ANSWER), "native"), (finish(ANSWER), "native"), (finish(ANSWER), "constrained")]
)
def test_the_answer_is_shown_while_it_is_written(model, reply, tool_calls):
    agent = Agent(model.url, table={"tool_calls": tool_calls})
    model.on_task("", held(reply, agent))
    assert agent.run() == ANSWER
    assert len(agent.shown) > 1
    assert "".join(agent.shown) == ANSWER


def test_text_that_is_not_the_answer_is_taken_back(model):
    agent = Agent(model.url, spec={"reasoning": "critique"})
    aside = Reply("Let me see.") + call("calculate", expression="6*7")
    model.on_task("", aside, held(finish(ANSWER), agent), "<think>Hm.</think>42")
    assert agent.run() == final_text(agent) == "42"
    assert not any("Hm" in (each or "") for each in agent.shown)


def test_half_an_answer_is_taken_back_when_the_stream_breaks(model):
    agent = Agent(model.url)
    model.on_task("", held(finish(ANSWER), agent, then=lambda: 1 / 0))
    with pytest.raises(TaskFailed) as failed:
        agent.run()
    assert failed.value.failure.fault == "passing"
    assert ANSWER.startswith(agent.shown[0])
    assert final_text(agent) == ""


def test_a_server_that_refuses_to_stream_is_asked_to_only_once(model):
    def unless_streaming(reply):
        return lambda asked: HttpFault(400, "Unknown parameter: stream_options") if asked.body["stream"] else reply

    model.on_task("", unless_streaming(call("calculate", expression="6*7")), unless_streaming(finish("42")))
    agent = Agent(model.url)
    assert agent.run() == "42"
    assert [each.body["stream"] for each in model.calls] == [True, False, False]
    assert agent.shown == ["42"]


def test_a_setting_turns_streaming_off(model):
    model.on_task("", finish("42"))
    assert Agent(model.url, table={"stream": False}).run() == "42"
    [asked] = model.calls
    assert not asked.body["stream"]
    assert "stream_options" not in asked.body
