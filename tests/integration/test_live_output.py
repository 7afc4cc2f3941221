import json
import threading
from contextlib import contextmanager

from goalgraph.testing import call, finish
from tests.support import agent_task

ANSWER = "The second quote is the cheapest, at 1,200 a year."


@contextmanager
def reading(service, goal, **query):
    with service.http() as http, http.stream("GET", f"/v1/goals/{goal.id}/events", params=query) as response:
        yield (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))


def test_a_reader_sees_calls_progress_and_the_answer_as_it_is_written(service):
    seen, events = threading.Event(), []
    service.model.on_task("Compare", call("echo", value=1, gate="g"), finish(ANSWER).with_midway(lambda: seen.wait(30)))
    goal = service.submit(agent_task("a", "Compare"), result="${a}")
    with reading(service, goal, live=True) as stream:
        for event in stream:
            events.append(event)
            if event["data"].get("text") == "at the gate g":
                service.open_gate("g")
            if event["type"] == "output.delta":
                seen.set()
    notes = [each["data"]["text"] for each in events if each["type"] == "task.progress"]
    deltas = [each for each in events if each["type"] == "output.delta"]
    assert notes[0].startswith("echo(") and notes[1:] == ["at the gate g"]
    assert len(deltas) > 1 and "".join(each["data"]["text"] for each in deltas) == ANSWER
    assert {(each["task"], each["data"]["attempt"], each["data"]["is_result"]) for each in deltas} == {("a", 1, True)}
    with reading(service, goal) as stream:
        assert list(stream) == [each for each in events if each["id"] is not None]
