"""What users and models write stays text, in a page and on a terminal."""

import os
import pty
import subprocess
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from goalgraph.local.deployment import command
from goalgraph.testing import call, finish, propose
from tests.support import agent_task, echo_task, tool_task

FOREIGN = "main :is(img, script, iframe, style, object, marquee, [onerror], a[href^='javascript' i], a[href^='data' i])"


def goal_that_says_everywhere(service, text, name, answer):
    """It waits for approval, after a replan. The text is in every field that a person or a model fills."""
    tasks = [
        tool_task("broken", "fail_if", args={"value": text}),
        tool_task("tolerated", "fail_if", args={"value": text}, on_failure="continue"),
    ]
    first = propose(*tasks, result="${broken}")
    write = agent_task("write", f"Write {text}", writes=["**"], needs=["said"], checks=[{"called": "write_file"}])
    second = propose(echo_task("said", text, approval=True), write, drop=["broken"], result="${write}", reason=text)
    service.model.on_task("", finish(text))
    service.model.on_goal("Say", lambda asked: second if "cannot handle" in asked.text else first)
    service.model.on_task(
        "Write ",
        call(text, value=text) + call("echo", value=text) + call("write_file", path=name, content=text),
        finish(answer, caveats=[text], sources=[{"source": text, "quote": text}]),
    )
    goal = service.settle(
        service.client.submit(f"Say {text}", labels={"note": "".join(filter(str.isprintable, text))[:200]})
    )
    assert goal.state == "waiting", goal.reason
    return goal


def test_markup_in_every_field_stays_text_and_nothing_loads_from_elsewhere(visitor, service, neighbour):
    page, name = visitor.page, "<img src=x onerror=alert(1)>.html"
    markup = f"<img src={neighbour.url}/a onerror=window.ran=1><script>window.ran=1</script><marquee>"
    answer = "\n\n".join(
        [
            markup,
            f"inline {markup} and `{markup}`",
            f"![chart]({neighbour.url}/b) ![ref][r]\n\n[r]: {neighbour.url}/c",
            "[one](javascript:window.ran=1) [two](&#106;avascript:window.ran=1) [three](data:text/html,x)",
            f"<iframe src={neighbour.url}/d></iframe><style>@import '{neighbour.url}/e';</style>",
            f"| {markup} |\n|---|\n| [four](/session) gpj.\u202eexe |",
        ]
    )
    goal = goal_that_says_everywhere(service, markup, name, answer)

    def check(place, text=markup):
        expect(place).to_contain_text(text)
        while (closed := page.locator("details:not([open]) > summary")).count():
            closed.first.click()
        expect(page.locator(".loading")).to_have_count(0)
        expect(page.locator(FOREIGN)).to_have_count(0)

    visitor.open("requests")
    check(page.get_by_role("article", name="Task request"))
    page.get_by_label("Note").fill(markup)
    visitor.button("Approve").click()
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert service.settle(goal).state == "succeeded"
    visitor.open("goals")
    check(page.get_by_role("table", name="Goals"))
    visitor.open_goal(goal)
    check(visitor.region("Result"), "gpj.\\u202eexe")
    expect(page.locator(".markdown a[href$='/b']")).to_have_text("[image: chart]")
    assert all(
        href.startswith(neighbour.url)
        for href in page.locator(".markdown a").evaluate_all("all => all.map(a => a.href)")
    )
    for tab, place in (
        ("tasks", page.get_by_role("table", name="Tasks")),
        ("revisions", page.get_by_role("article", name="Revision 2")),
        ("evidence", visitor.region("What the result rests on")),
        ("events", page.get_by_role("table", name="Events")),
        ("files", visitor.region("Diff")),
    ):
        visitor.tab(tab)
        check(place)
    assert visitor.download(f"Download {name}").path().read_text() == markup
    visitor.open_goal(goal, "/files?task=write")
    check(page.get_by_role("complementary", name="Task write"))
    expect(visitor.region("Steps").locator(".state")).to_have_text(["refused"])
    assert page.evaluate("window.ran") is None
    assert neighbour.seen == []


def test_the_pages_policy_would_stop_markup_and_remote_images_too(visit, service, neighbour):
    visitor = visit(service).sign_in()
    with pytest.raises(Exception, match="TrustedHTML"):
        visitor.page.evaluate("document.body.innerHTML = '<b>text</b>'")
    load = "src => new Promise(done => Object.assign(new Image(), {onload: done, onerror: () => done(), src}))"
    visitor.page.evaluate(load, f"{neighbour.url}/image")
    assert neighbour.seen == []
    visitor.context.close()
    visitor.faults.clear()


def on_a_terminal(service, *arguments, typed=b""):
    ours, theirs = pty.openpty()
    variables = {
        **service.deployment.worker_environment,
        "GOALGRAPH_API_KEY": service.api_key,
        "TERM": "xterm",
        "COLUMNS": "200",
    }
    os.write(ours, typed)
    with subprocess.Popen(
        command(*arguments), env=variables, cwd=service.folder, stdin=theirs, stdout=theirs, stderr=theirs
    ):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(ours, 65_536):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_control_characters_do_not_reach_a_terminal(service):
    text = "MARK\x1b]0;title\x07\x1b[41m\x9b2J\x08\rhidden\u202e"
    # A name with an ASCII control character is refused when it is written.
    goal = goal_that_says_everywhere(service, text, "MARK\u202etxt.exe", text)
    screens = {"requests": on_a_terminal(service, "requests")}
    service.client.approve(service.client.requests(goal.id)[0].id)
    assert service.settle(goal).files
    for arguments in (
        ["list"],
        ["status", goal.id],
        ["status", goal.id, "--json"],
        ["watch", goal.id],
        ["result", goal.id],
        ["result", goal.id, "--diff"],
        ["why", goal.id],
    ):
        screens[" ".join(arguments)] = on_a_terminal(service, *arguments)
    screens["watch in a pipe"] = service.run_command("watch", goal.id).stderr
    for name, screen in screens.items():
        assert "MARK" in screen or name == "requests", (name, screen)
        for steering in ("\x1b]0;", "\x07", "\x1b[41m", "\x9b", "\x08", "\rhidden", "\u202e"):
            assert steering not in screen, (name, screen)
