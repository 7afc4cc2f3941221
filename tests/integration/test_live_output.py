import threading

from goalgraph.testing import call, finish
from tests.support import agent_task, text_of, tool_task

ANSWER = "The second quote is the cheapest, at 1,200 a year."


def test_a_reader_sees_calls_progress_and_the_answer_as_it_is_written(service):
    seen, events = threading.Event(), []
    service.model.on_task("Compare", call("echo", value=1, gate="g"), finish(ANSWER).with_midway(lambda: seen.wait(30)))
    goal = service.submit(agent_task("a", "Compare"), result="${a}")
    for event in service.client.stream(goal.id):
        events.append(event)
        if event.data.get("text") == "at the gate g":
            service.open_gate("g")
        if event.type == "output.delta":
            seen.set()
    notes = [(each.data["is_call"], each.data["text"]) for each in events if each.type == "task.progress"]
    deltas = [each for each in events if each.type == "output.delta"]
    assert notes == [(True, 'echo({"value": 1, "gate": "g"})'), (False, "at the gate g")]
    assert len(deltas) > 1 and text_of(events) == ANSWER
    assert {(each.task, each.data["attempt"], each.data["is_result"]) for each in deltas} == {("a", 1, True)}
    assert service.client.events(goal.id) == [each for each in events if each.id is not None]
    assert text_of(service.client.stream(goal.id)) == ANSWER


def test_a_draft_that_fails_its_check_is_taken_back(service):
    seen, events = threading.Event(), []
    draft = finish("A draft that no reader may keep, because it is wrong.").with_midway(lambda: seen.wait(30))
    service.model.on_task("Compare", draft, finish(ANSWER))
    goal = service.submit(agent_task("a", "Compare", output_schema={"type": "string", "pattern": "cheapest"}))
    for event in service.client.stream(goal.id):
        events.append(event)
        if event.type == "output.delta":
            seen.set()
    assert "output.reset" in [each.type for each in events] and text_of(events) == ANSWER


def test_a_stream_ends_when_the_goal_waits_for_a_person_and_goes_on_from_there(service):
    goal = service.submit(tool_task("pay", "charge", args={"cents": 7}))
    *_, last = service.client.stream(goal.id)
    assert last.type == "goal.waiting" and list(service.client.stream(goal.id, after=last.id)) == []
    service.client.approve(f"{goal.id}.r1")
    rest = list(service.client.stream(goal.id, after=last.id))
    assert (rest[0].id, rest[-1].type) == (last.id + 1, "goal.succeeded")
