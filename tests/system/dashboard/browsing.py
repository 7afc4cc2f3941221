"""A real Chromium, signed in to a service."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from goalgraph.local.deployment import sign_in_link

PATIENCE_MS = 60_000


def chromium_path():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium_path()) as browser:
        yield browser


class Visitor:
    """One browser profile. `faults` collects what a page threw and what its security policy had to stop."""

    def __init__(self, browser, service):
        self.service, self.faults = service, []
        self.context = browser.new_context(
            viewport={"width": 1440, "height": 900},
            reduced_motion="reduce",
            timezone_id="Asia/Tokyo",
            permissions=["clipboard-read", "clipboard-write"],
        )
        self.context.set_default_timeout(PATIENCE_MS)
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("console", lambda line: "Content Security Policy" in line.text and self.faults.append(line.text))

    def sign_in(self, key=None):
        self.page.goto(sign_in_link(self.service.url, key or self.service.api_key))
        expect(self.heading("Goals")).to_be_visible()
        return self

    def open(self, place):
        self.page.goto(f"{self.service.url}/#/{place}")

    def open_goal(self, goal, rest=""):
        self.open(f"goals/{goal.id}{rest}")
        expect(self.page.locator(".meta")).to_contain_text(goal.id)

    def heading(self, name):
        return self.page.get_by_role("heading", name=name, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def request(self, kind):
        return self.page.get_by_role("article", name=f"{kind} request")

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def node(self, task, state, role="tester"):
        return self.region("Task graph").get_by_role("link", name=f"{task}, {role}, {state}", exact=True)

    def tab(self, name):
        self.page.get_by_role("navigation", name="Views of the goal").get_by_role("link", name=name).click()

    def expect_state(self, state):
        expect(self.page.get_by_role("status", name="State of the goal")).to_have_text(state)

    def download(self, name):
        with self.page.expect_download() as started:
            self.button(name).click()
        return started.value
