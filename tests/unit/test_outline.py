from goalgraph.cli.outline import Outline
from goalgraph_shared.contracts.views import TaskView


def task(id, state, parent=None, kind="tool"):
    return TaskView.model_construct(id=id, state=state, parent=parent, kind=kind, revision=1, spec={"tool": "echo"})


def wide_goal():
    states = {17: "failed", 28: "running", 29: "ready"}
    elements = [task(f"facts[{number}]", states.get(number, "succeeded"), "facts") for number in range(30)]
    plan = [task("names", "succeeded"), task("facts", "expanded", kind="for_each"), task("memo", "pending")]
    return Outline([*plan, task("old", "dropped"), *elements], [])


def test_a_wide_fan_out_counts_all_its_elements_and_shows_those_that_matter():
    rows = wide_goal().rows(room=100)
    assert rows[1].detail == "27 of 30 succeeded, 1 running, 1 failed"
    elements = [f"facts[{number}]" for number in (*range(7), 17, 28, 29)]
    assert [row.task.id for row in rows] == ["names", "facts", *elements, "memo"]


def test_on_a_small_screen_finished_tasks_give_way_and_the_rest_keep_their_order():
    assert [row.task.id for row in wide_goal().rows(room=4)] == ["facts", "facts[17]", "facts[28]", "memo"]


def test_a_long_loop_counts_its_turns_and_shows_the_latest():
    loop = task("text", "expanded", kind="repeat")
    loop.spec["repeat"] = {"max": 50}
    turns = [task(f"text.turn{number}", "succeeded", "text") for number in range(1, 21)]
    rows = Outline([loop, *turns], []).rows(room=100)
    assert rows[0].detail == "turn 20 of at most 50"
    assert [row.task.id for row in rows[1:]] == ["text.turn18", "text.turn19", "text.turn20"]
