import pytest

from goalgraph_orchestrator.reporting.notification_text import Notice, body_of, inert, title_of

URL = "https://goals.example/"


def notice(goal="g_1", number=1, happening="opened", **fields):
    given = {"title": "Pay", "message": "Approve?", **fields}
    return Notice(happening=happening, goal=goal, request=f"{goal}.r{number}", **given)


@pytest.mark.parametrize(
    "markup",
    [
        *("@everyone", "<!channel>", "<at>Ada</at>", "#general", "**", "__a__", " _a_ ", "`", "~~", "||", "&lt;", "$$"),
        *("[a](b)", "://", "pay.example", "pay\u3002example", ":smile:", "/start", "\r", "\n", "\u2028", "\u202e"),
    ],
)
def test_nothing_that_a_chat_would_act_on_is_left(markup):
    assert markup not in inert(f"before {markup} after")


def test_ordinary_words_stay_as_they_are():
    text = "A call of send_mail needs approval: Zoë's order (A-17), 5% off. Is 请求 right?"
    assert inert(text) == text


def test_one_request_links_to_its_card_and_several_to_their_goals_list():
    notices = [notice(happening="expired"), notice("g_2"), *(notice("g_3", number) for number in range(1_200))]
    assert title_of(notices) == "goalgraph needs a decision"
    assert body_of(notices, URL, is_markdown=False).splitlines() == [
        "Request opened in the goal “Pay”: “Approve?”",
        "https://goals.example/#/requests/g_2.r1",
        "",
        "1,200 requests opened in the goal “Pay”. The first: “Approve?”",
        "https://goals.example/#/requests?goal=g_3",
        "",
        "Request expired in the goal “Pay”: “Approve?”",
        "https://goals.example/#/requests/g_1.r1",
    ]


def test_a_message_about_many_goals_stays_short():
    notices = [notice(f"g_{n:021}", 1, "rejected", title="t" * 80, message="m" * 250, by="b" * 80) for n in range(500)]
    body = body_of(notices, URL, is_markdown=True)
    assert len(body) < 2_000
    assert body.endswith("And 497 more. [Open the dashboard](https://goals.example/#/requests)")
