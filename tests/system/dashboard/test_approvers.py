"""What an approver meets in a real browser: the link of a notification, origins, and a whole `for_each`."""

from playwright.sync_api import expect

from tests.support import echo_task, eventually, tool_task


def test_the_link_to_a_card_asks_to_sign_in_and_then_shows_it(visit, service):
    goal = service.run(tool_task("bill", "charge", args={"cents": 7}))
    stranger = visit(service)
    stranger.open(f"requests/{goal.id}.r1")
    expect(stranger.heading("Sign in to goalgraph")).to_be_visible()
    expect(stranger.request("Tool call")).to_have_count(0)
    stranger.page.get_by_label("Key").fill(service.api_key)
    stranger.button("Sign in").click()
    expect(stranger.request("Tool call")).to_contain_text("cents7")
    stranger.button("Approve").click()
    expect(stranger.request("Tool call")).to_contain_text("by admin")
    assert service.settle(goal).state == "succeeded"


def test_the_ticked_requests_of_a_for_each_are_approved_and_a_later_one_is_not(visitor, service):
    send = tool_task("send", "charge", args={"cents": "${inputs.cents}"}, needs=["wait"])
    part = {"tasks": [echo_task("wait", gate="${inputs.gate}"), send]}
    items = [{"gate": "early", "cents": cents} for cents in (1, 2, 3)] + [{"gate": "late", "cents": 4}]
    service.open_gate("early")
    args = {"gate": "${item.gate}", "cents": "${item.cents}"}
    goal = service.submit(echo_task("items", items), {"id": "pay", "for_each": "${items}", "args": args, "plan": part})
    eventually(lambda: len(service.client.requests(goal.id)) == 3)
    visitor.open(f"requests?goal={goal.id}")
    visitor.page.get_by_role("link", name="Review the open requests of pay together").first.click()
    expect(visitor.page.get_by_role("checkbox")).to_have_count(3)
    expect(visitor.page.get_by_role("article").nth(2)).to_contain_text("cents3")
    service.open_gate("late")
    eventually(lambda: len(service.client.requests(goal.id)) == 4)
    visitor.page.get_by_role("checkbox").nth(1).uncheck()
    visitor.page.screenshot(path="/tmp/ap_together.png")  # SHOT
    visitor.button("Approve 2 requests").click()
    expect(visitor.page.get_by_text("2 requests approved")).to_be_visible()
    eventually(lambda: sorted(each["cents"] for each in service.calls(goal, "charge")) == [1, 3])
    assert sorted(request.detail["args"]["cents"] for request in service.client.requests(goal.id)) == [2, 4]
    visitor.button("Show those that are open now").click()
    expect(visitor.page.get_by_role("checkbox")).to_have_count(2)
