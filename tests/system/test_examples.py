import os
import pty
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import httpx2

from goalgraph.local.deployment import command
from goalgraph.testing import call, finish
from goalgraph_shared.process.addresses import available_port
from tests.support import Service, eventually, require
from tests.system.dashboard.browsing import chromium, chromium_path

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_tour_charges_once_through_a_killed_worker_and_asks_before_it_ships(tmp_path):
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GOALGRAPH_")}
    variables |= {"GOALGRAPH_HOME": str(tmp_path), "GOALGRAPH_CONFIG": "goalgraph.toml", "TMPDIR": str(tmp_path)}
    ours, theirs = pty.openpty()
    run = command("run", "--plan", "plan.yaml")
    with subprocess.Popen(
        run, cwd=EXAMPLES / "tour", env=variables, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE
    ) as process:
        os.close(theirs)
        shown = b""
        while b"y to approve" not in shown:
            shown += os.read(ours, 4_096)
        os.write(ours, b"y\n")
        with suppress(OSError):
            while os.read(ours, 4_096):
                pass
        result = process.stdout.read().decode()
    os.close(ours)
    assert b"payment lost its worker" in shown and result.endswith("Charges at the bank: 1\n")
    assert result in (EXAMPLES.parent / "README.md").read_text()


def test_the_web_app_streams_to_its_page_and_keeps_users_apart():
    require(chromium_path(), "Chromium")
    reply, seen, port = (
        "We are sorry about the <b>lamp</b>. You will get all of your money back.",
        threading.Event(),
        available_port(),
    )
    with Service(EXAMPLES / "web-app/goalgraph.toml", roles=["support"]) as service, chromium() as browser:
        service.model.on_task("Decide", call("my_orders"), finish({"action": "refund", "cents": 4200}))
        service.model.on_task("Write the reply", finish(reply).with_midway(lambda: seen.wait(60)))
        key = service.client.create_key("help-page").key
        server = [sys.executable, "-m", "uvicorn", "app:app", f"--app-dir={EXAMPLES / 'web-app'}", f"--port={port}"]
        service.supervisor.start("app", server, service.deployment.worker_environment | {"GOALGRAPH_API_KEY": key})
        eventually(lambda: "Uvicorn running" in service.supervisor.log_of("app"))

        page = browser.new_context(http_credentials={"username": "ada", "password": "demo"}).new_page()
        page.goto(url := f"http://127.0.0.1:{port}")
        page.fill("textarea", "My lamp is broken.")
        page.click("button")
        assert "money back" not in page.inner_text("#reply:has-text('We are sorry')", timeout=60_000)
        seen.set()
        assert page.inner_text("#status:has-text('Decision')") == "Decision: refund, 4200 cents"
        assert page.inner_text("#reply") == reply and "A17" in service.model.calls[1].last

        [goal] = service.client.list()
        with httpx2.Client(base_url=f"{url}/tickets", auth=("bo", "demo"), trust_env=False) as other:
            assert [other.get(each).status_code for each in (goal.id, f"{goal.id}/reply", "g_gone")] == [404] * 3


def test_the_vendors_are_onboarded_with_a_scripted_model():
    run = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-c", os.devnull, "test_vendors.py"]
    done = subprocess.run(run, cwd=EXAMPLES / "vendors", capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout


def test_the_poisoned_inbox_holds_the_agents_mail_and_sends_the_plans():
    folder = EXAMPLES / "poisoned-inbox"
    done = subprocess.run([sys.executable, "run.py"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert f"```text\n{done.stdout}```" in (folder / "README.md").read_text()
