"""Replying to requests in a real browser."""

import json

from playwright.sync_api import expect

from goalgraph.testing import call, finish, propose
from tests.support import agent_task, echo_task, tool_task


def test_a_call_is_approved_in_the_inbox_with_its_exact_arguments_on_show(visitor, service):
    cents = 2**63 - 1
    visitor.open("requests")
    expect(visitor.page.get_by_text("Nothing waits for you")).to_be_visible()
    goal = service.run(tool_task("bill", "charge", args={"cents": cents}), goal="Settle the bill")
    request = visitor.page.get_by_role("article", name="Tool call request")
    expect(request).to_contain_text(f'"cents": {cents}')
    expect(request).to_contain_text("Settle the bill")
    request.get_by_label("Note").fill("checked")
    visitor.page.keyboard.press("Enter")  # In the note, it must not approve.
    request.get_by_label("Note").fill("checked twice")
    visitor.button("Approve").click()
    expect(visitor.page.get_by_text("Nothing waits for you")).to_be_visible()
    assert service.settle(goal).state == "succeeded"
    assert [each["cents"] for each in service.calls(goal, "charge")] == [cents]
    with service.http() as http:
        [decided] = http.get("/v1/requests", params={"goal": goal.id, "state": "all"}).json()["items"]
    assert (decided["decided_by"], decided["note"]) == ("admin", "checked twice")


def test_a_rejected_call_is_not_made(visitor, service):
    goal = service.submit(tool_task("bill", "charge", args={"cents": 5}))
    visitor.open_goal(goal)
    visitor.button("Reject").click()
    visitor.expect_state("failed")
    assert service.calls(goal, "charge") == []


def test_a_plan_is_edited_before_it_runs(visitor, service):
    service.model.on_goal("Say", propose(echo_task("say", "proposed"), result="${say}"))
    visitor.open_goal(service.client.submit("Say something", approve_plan=True))
    visitor.button("Edit the plan").click()
    editor = visitor.page.get_by_label("The plan, as JSON")
    plan = json.loads(editor.input_value())
    for text, complaint in (("{", "not valid JSON"), (json.dumps(plan | {"result": "${nobody}"}), "nobody")):
        editor.fill(text)
        visitor.button("Run the edited plan").click()
        expect(visitor.page.get_by_role("alert")).to_contain_text(complaint)
        expect(editor).to_have_value(text)
    editor.fill(json.dumps(plan).replace("proposed", "edited"))
    visitor.button("Run the edited plan").click()
    expect(visitor.region("Result")).to_contain_text("edited")


def test_a_question_is_answered(visitor, service):
    question = call("give_up", missing="the year", question="Which year?")
    service.model.on_task("Look", lambda asked: finish("Found 1999") if "1999" in asked.text else question)
    visitor.open_goal(service.submit(agent_task("look", "Look it up"), result="${look}"))
    expect(visitor.page.get_by_role("article", name="Question request")).to_contain_text("Which year?")
    visitor.page.get_by_label("Your answer").fill("1999")
    visitor.button("Answer").click()
    expect(visitor.region("Result")).to_contain_text("Found 1999")


def test_a_budget_is_topped_up(visitor, service):
    visitor.open_goal(service.submit(echo_task("a"), echo_task("b", needs=["a"]), budget={"tool_calls": 1}))
    visitor.page.get_by_label("New limit of tool calls").fill("7")
    visitor.button("Top up").click()
    visitor.expect_state("succeeded")
    expect(visitor.page.get_by_role("meter", name="Tool calls")).to_have_attribute("aria-valuetext", "2 of 7")


def test_a_key_that_only_reads_is_offered_no_action(visit, service):
    goal = service.run(tool_task("bill", "charge", args={"cents": 5}))
    visitor = visit(service).sign_in(service.client.create_key("onlooker", scopes=["read"]).key)
    expect(visitor.page.get_by_role("link", name="New goal")).to_have_count(0)
    visitor.open_goal(goal)
    expect(visitor.page.get_by_text("Deciding needs a key with the scope")).to_be_visible()
    expect(visitor.button("Approve").or_(visitor.button("Cancel"))).to_have_count(0)
