from goalgraph.testing import propose
from tests.support import echo_task, eventually, tool_task


def test_for_each_gives_the_outputs_in_order(each_service):
    tasks = [
        echo_task("list", [{"n": number} for number in range(30)]),
        echo_task("each", "${item.n}", for_each="${list}"),
    ]
    assert each_service.run(*tasks, result="${each}").result == list(range(30))


def test_for_each_over_nothing_gives_an_empty_list_and_over_text_fails(service):
    assert service.run(echo_task("list", []), echo_task("each", for_each="${list}")).result == {"each": []}
    goal = service.run(echo_task("list", "abc"), echo_task("each", for_each="${list}"))
    assert "for_each needs a list" in goal.reason.message


def test_more_failures_than_allowed_fail_the_whole_task(service):
    def run(most):
        each = tool_task(
            "each", "fail_if", args={"value": "${item}", "bad": [2, 3]}, for_each="${list}", max_failures=most
        )
        return service.run(echo_task("list", [1, 2, 3, 4]), each, result="${each}")

    assert run(2).result == [1, None, None, 4]
    assert run(1).reason.code == "too_many_failures"


def test_a_task_that_may_fail_gives_null_and_is_listed(service):
    goal = service.run(tool_task("a", "fail_if", on_failure="continue"), echo_task("b", ["${a.x}"]), result="${b}")
    assert (goal.result, [failure.task for failure in goal.failures]) == ([None], ["a"])


def test_a_skip_reaches_dependants_but_not_joins(each_service):
    goal = each_service.run(
        echo_task("n", 3),
        echo_task("big", "big", when="n > 10"),
        echo_task("after_big", "${big}"),
        echo_task("small", "small", when="n <= 10"),
        echo_task("join", ["${after_big}", "${small}"]),
        result="${join}",
    )
    assert goal.result == [None, "small"]
    assert [name for name, state in each_service.states(goal).items() if state == "skipped"] == ["big", "after_big"]


def test_a_sub_planner_plans_its_part_once_it_can_see_its_inputs(each_service):
    service = each_service
    service.model.on_goal("Handle the rest", propose(echo_task("x", "saw ${inputs.look}"), result="${x}"))
    rest = {"id": "rest", "role": "planner", "objective": "Handle the rest", "needs": ["look"]}
    goal = service.run(echo_task("look", "a fox"), rest, echo_task("end", "${rest}"), goal="Watch the garden")
    assert (goal.result, service.states(goal)["rest.x"]) == ({"end": "saw a fox"}, "succeeded")
    assert "a fox" in service.model.calls[0].text and "Watch the garden" in service.model.calls[0].text


def test_a_sub_plan_gets_at_most_its_parents_tools_and_paths(service):
    write = tool_task("w", "write_file", args={"path": "b.txt", "content": "x"}, writes=["**"])
    service.model.on_goal(
        "", propose(tool_task("pay", "refund", args={"cents": 1}), result="${pay}"), propose(write, result="${w}")
    )
    part = {"id": "part", "role": "planner", "objective": "Do it", "tools": ["write_file"], "writes": ["a.txt"]}
    goal = service.run(part, replan=False)
    assert "unknown tool 'refund'" in service.model.calls[1].last
    assert ("may not write 'b.txt'" in goal.reason.message, service.calls(goal)) == (True, [])


def test_planners_nest_no_deeper_than_the_budget(service):
    deeper = propose({"id": "deeper", "role": "planner", "objective": "Go on"}, result="${deeper}")
    service.model.on_goal("", deeper)
    goal = service.settle(service.client.submit("Go on", budget={"depth": 1}, unattended=True, replan=False))
    assert goal.reason.code == "invalid_plan"
    assert "deeper.deeper" not in service.states(goal)


def test_cancelling_during_a_sub_plan_and_a_backoff_starts_nothing_new(each_service):
    service = each_service
    inner = propose(tool_task("x", "nap", args={"seconds": 600}), echo_task("y", "${x}"), result="${y}")
    service.model.on_goal("", inner)
    goal = service.submit(
        echo_task("shown", "kept"),
        tool_task("backoff", "flaky", args={"failures": 1, "retry_after_seconds": 600}),
        {"id": "part", "role": "planner", "objective": "Do it", "needs": ["shown"]},
    )
    eventually(lambda: service.calls(goal, "nap") and service.states(goal)["backoff"] == "delayed")
    goal = goal.cancel()
    assert (goal.state, goal.partial, goal.cancelled_by) == ("cancelled", {"shown": "kept"}, "admin")
    eventually(lambda: service.calls(goal, "nap cancelled"))
    assert sorted(each["tool"] for each in service.calls(goal)) == ["echo", "flaky", "nap", "nap cancelled"]
    assert {service.states(goal)[name] for name in ("backoff", "part", "part.x", "part.y")} == {"cancelled"}


def test_three_unreadable_invoices_of_500_are_named_and_the_rest_reach_the_table(service):
    files = {f"invoice-{number:03}.txt": f"total {number}" for number in range(497)}
    broken = ["invoice-a.txt", "invoice-b.txt", "invoice-c.txt"]
    goal = service.run(
        tool_task("paths", "list_files", role="writer"),
        tool_task("rows", "read_invoice", args={"path": "${item}"}, for_each="${paths}", on_failure="continue"),
        tool_task(
            "table", "write_table", role="writer", args={"path": "all.csv", "rows": "${rows}"}, writes=["all.csv"]
        ),
        files=files | dict.fromkeys(broken, b"\x00\x01 not a document"),
    )
    assert [failure.evidence[0] for failure in goal.failures] == [f"item: {name}" for name in broken]
    assert len(service.client.read_file(goal.id, "all.csv").splitlines()) == 1 + 497
