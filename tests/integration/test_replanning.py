from goalgraph.testing import accept, call, finish, propose
from tests.support import Service, agent_task, echo_task, eventually, tool_task

NUMBER = {"type": "number"}


def is_replan(asked):
    return "The current plan" in asked.text


def script_plans(service, first, *later):
    """The first plan, then one change for each replan, the last one repeating."""
    replans = []

    def reply(asked):
        if asked.is_look and "still under way. A task has reported a finding" not in asked.text:
            return accept()
        if not is_replan(asked):
            return first
        replans.append(asked)
        return later[min(len(replans), len(later)) - 1]

    service.model.on_goal("", reply)
    return replans


def test_a_failed_check_is_corrected_with_its_feedback_and_nothing_else(service):
    def answer(asked):
        if "An earlier try failed" in asked.text:
            return finish(5)
        return call("echo", value="from-round-one") if asked.turn == 0 else finish(-5)

    service.model.on_task("Count", answer)
    goal = service.run(agent_task("a", "Count", output_schema=NUMBER, checks=[{"expr": "output > 0"}]), result="${a}")
    task, correction = service.client.task(goal.id, "a"), service.model.calls[-1]
    assert (goal.result, task.round, [check.passed for check in task.checks]) == (5, 2, [True, True])
    assert "output > 0 failed" in correction.text and "from-round-one" not in correction.text


def test_the_same_failure_twice_ends_the_corrections(service):
    service.model.on_task("Count", "seven")
    goal = service.run(agent_task("a", "Count", checks=[{"called": "calculate"}]))
    assert (goal.reason.code, len(service.model.calls)) == ("check_failed", 2)
    assert "no successful call of calculate" in goal.failures[0].evidence[0]


def test_a_reviewer_with_a_fresh_context_sends_the_work_back(service):
    service.model.on_task("Write", lambda asked: "second draft" if "too vague" in asked.text else "first draft")
    service.model.on_task(
        "Names a date", lambda asked: finish({"passed": "second draft" in asked.text, "feedback": "too vague"})
    )
    goal = service.run(agent_task("a", "Write", checks=[{"review": "Names a date"}]), echo_task("b", "${a}"))
    assert goal.result == {"b": "second draft"}
    assert "first draft" not in service.model.calls_about("Names a date")[1].text
    assert len(service.calls(goal, "echo")) == 1


def test_a_model_that_repeats_or_alternates_calls_is_stopped(service):
    service.model.on_task("Repeat", call("echo", value=1))
    service.model.on_task("Alternate", lambda asked: call("echo", value=asked.turn % 2))
    goal = service.run(agent_task("a", "Repeat"), agent_task("b", "Alternate"))
    assert [failure.code for failure in goal.failures] == ["loop", "loop"]
    # Each gets one correction.
    assert [len(service.model.calls_about(text)) for text in ("Repeat", "Alternate")] == [2 * 3, 2 * 6]


def test_a_pivot_keeps_finished_work_and_running_branches(each_service):
    service = each_service
    first = propose(
        echo_task("done", 1),
        echo_task("slow", 2, gate="slow"),
        tool_task("bad", "fail_if", needs=["done"]),
        echo_task("after_bad", "${bad}"),
        echo_task("end", ["${done}", "${slow}", "${after_bad}"]),
        result="${end}",
    )
    change = propose(echo_task("other", 3), echo_task("end", ["${done}", "${slow}", "${other}"]), reason="bad is bad")
    replans = script_plans(service, first, change)
    goal = service.client.submit("Get there")
    eventually(lambda: service.states(goal).get("other") == "succeeded")
    service.open_gate("slow")
    goal = goal.wait(60)
    assert (goal.result, goal.replans, goal.failures) == ("[1, 2, 3]", 1, [])
    assert sorted(each["task"] for each in service.calls(goal)) == ["bad", "done", "end", "other", "slow"]
    assert "cannot handle None" in replans[0].text
    revision = service.client.revisions(goal.id)[1]
    assert (revision.number, revision.reason) == (2, "bad is bad")
    assert (revision.added, revision.changed, revision.dropped) == (["other"], ["end"], ["bad", "after_bad"])


def test_a_result_that_contradicts_the_plan_changes_it_before_dependants_start(service):
    first = propose(agent_task("look", "Look"), echo_task("old", "${look}"), result="${old}")
    replans = script_plans(service, first, propose(echo_task("new", "so ${look}"), drop=["old"], result="${new}"))
    service.model.on_task("Look", finish("it closed", undoes_plan="the shop no longer exists"))
    goal = service.client.submit("Visit the shop").wait(60)
    assert (goal.result, goal.caveats) == ("so it closed", [])
    assert "the shop no longer exists" in replans[0].text
    assert ([each["task"] for each in service.calls(goal)], len(service.model.calls_about("Look"))) == (["new"], 1)


def test_a_dropped_task_loses_its_layer(service):
    write = tool_task("draft", "write_file", args={"path": "old.txt", "content": "x"}, writes=["*"])
    first = propose(write, tool_task("bad", "fail_if", needs=["draft"]), result="${bad}")
    again = tool_task("final", "write_file", args={"path": "new.txt", "content": "y"}, writes=["*"])
    script_plans(service, first, propose(again, drop=["draft"], result="${final}"))
    assert [file.path for file in service.client.submit("Write").wait(60).files] == ["new.txt"]


def test_failures_that_arrive_together_lead_to_one_replan():
    # With no planner until both have failed, the test does not depend on timing.
    with Service(roles=["tester", "analyst", "researcher", "coder", "writer", "reviewer"]) as service:
        replans = script_plans(service, None, propose(echo_task("a", 1), echo_task("b", 2)))
        goal = service.submit(tool_task("a", "fail_if"), tool_task("b", "crash"), replan=True)
        eventually(lambda: service.states(goal) == {"a": "failed", "b": "failed", "@plan": "ready"})
        service.deployment.start_worker("planner.1", ["planner"])
        assert (goal.wait(90).result, len(replans)) == ({"a": 1, "b": 2}, 1)


def test_a_replanner_that_proposes_what_failed_escalates_and_takes_advice(service):
    def reply(asked):
        if "try echo" in asked.text:
            return propose(echo_task("fine", "ok"), result="${fine}")
        name = "renamed" if is_replan(asked) else "bad"
        return propose(tool_task(name, "fail_if"), result=f"${{{name}}}")

    service.model.on_goal("", reply)
    goal = service.settle(service.client.submit("Get there"))
    [request] = service.client.requests(goal.id)
    assert (goal.state, request.kind, len(service.calls(goal))) == ("waiting", "failure", 1)
    assert "already failed" in request.message
    service.client.answer(request.id, "try echo")
    assert goal.wait(60).result == "ok"


def test_the_same_failure_after_a_replan_escalates_and_unattended_fails(service):
    first = propose(tool_task("a", "fail_if"), result="${a}")
    script_plans(service, first, propose(tool_task("a", "fail_if", timeout_seconds=99)))
    goal = service.settle(service.client.submit("Get there", unattended=True))
    assert (goal.state, goal.reason.code, goal.replans) == ("failed", "tool_error", 1)


def test_a_merge_that_misses_something_triggers_a_replan(service):
    merge = agent_task("answer", "Answer", role="writer", reasoning="single", needs=["a"])
    first = propose(agent_task("a", "Find the price"), merge, result="${answer}")
    replans = script_plans(service, first, propose(echo_task("b", "9%"), {**merge, "needs": ["a", "b"]}))
    service.model.on_task(
        "Find the price", finish("100", caveats=["an old list"], sources=[{"source": "s", "quote": "q"}])
    )
    give_up = call("give_up", missing="the tax rate", false_assumption="prices include tax")
    service.model.on_task("Answer", lambda asked: finish("109") if "9%" in asked.text else give_up)
    goal = service.client.submit("What do I pay?").wait(60)
    merging = service.model.calls_about("Answer")[0]
    assert (goal.result, goal.caveats, merging.tools) == ("109", ["an old list"], ["finish", "give_up"])
    assert 'purpose="Find the price"' in merging.text and "Caveat: an old list" in merging.text
    assert "the tax rate" in replans[0].text and "prices include tax" in replans[0].text


def test_results_too_large_for_one_context_are_merged_in_stages(service):
    service.model.on_task("Sum up", lambda asked: finish("whole" if "notes on a part" in asked.text else "a note"))
    parts = [echo_task(f"p{number}", "word " * 30_000) for number in range(3)]
    goal = service.run(
        *parts, agent_task("all", "Sum up", needs=["p0", "p1", "p2"], reasoning="single"), result="${all}"
    )
    assert (goal.result, len(service.model.calls)) == ("whole", 4)


def test_a_critique_follows_the_draft(service):
    service.model.on_task("Write", finish("draft"), finish("better"))
    assert service.run(agent_task("a", "Write", reasoning="critique"), result="${a}").result == "better"
    assert "strict critic" in service.model.calls[1].last


def test_the_goals_own_schema_and_checks_decide(service):
    first = propose(echo_task("a", 1), result="${a}")
    replans = script_plans(service, first, propose(echo_task("a", 11)))
    options = {"output_schema": NUMBER, "checks": [{"expr": "output > 10"}, {"called": "echo"}]}
    assert service.client.submit("A big number", **options).wait(60).result == 11
    assert "output > 10 failed" in replans[0].text
    assert service.run(echo_task("a", "text"), result="${a}", **options).reason.code == "check_failed"


def test_a_goal_that_no_role_can_do_is_refused_with_the_missing_ability(service):
    service.model.on_goal("", call("refuse", missing_ability="making phone calls"))
    goal = service.settle(service.client.submit("Ring the bank"))
    assert (goal.state, goal.reason.code) == ("failed", "missing_ability")
    assert "making phone calls" in goal.reason.message


def test_a_refund_is_not_paid_again_unasked_by_a_correction(service):
    def reply(asked):
        is_correction = "An earlier try failed" in asked.text
        cents = [500, 700][: 1 + is_correction]
        return call("refund", cents=cents[asked.turn]) if asked.turn < len(cents) else finish(int(is_correction))

    service.model.on_task("Refund", reply)
    goal = service.run(agent_task("a", "Refund", output_schema=NUMBER, checks=[{"expr": "output == 1"}]))
    [request] = service.client.requests(goal.id)
    assert (request.kind, request.detail["args"]) == ("tool_call", {"cents": 700})
    assert [each["cents"] for each in service.calls(goal)] == [500]
    service.client.reject(request.id)
    assert [(each.args, each.state) for each in service.settle(goal).effects] == [({"cents": 500}, "done")]


def test_a_refund_is_not_paid_again_by_a_pivot(service):
    first = propose(tool_task("pay", "refund", args={"cents": 500}, checks=[{"expr": "false"}]), result="${pay}")
    replans = script_plans(
        service, first, propose(tool_task("again", "refund", args={"cents": 500}), result="${again}")
    )
    goal = service.settle(service.client.submit("Refund the order"))
    assert (goal.result, len(service.calls(goal))) == ("refunded 500", 1)
    assert 'pay: refund({"cents": 500}): done' in replans[0].text


def test_no_replan_gets_round_a_rejection(service):
    first = propose(tool_task("pay", "charge", args={"cents": 5}), result="${pay}")
    script_plans(service, first, propose(tool_task("sly", "charge", args={"cents": 5}, retries=1), result="${sly}"))
    goal = service.settle(service.client.submit("Charge them"))
    service.client.reject(service.client.requests(goal.id)[0].id)
    goal = service.settle(goal)
    assert (goal.state, goal.reason.code, service.calls(goal)) == ("failed", "rejected", [])
