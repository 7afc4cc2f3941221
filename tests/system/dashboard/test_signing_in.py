"""Sessions: how they begin, where they count and how they end."""

import signal
from contextlib import closing

import httpx2
import pytest
from playwright.sync_api import expect

from goalgraph.local.deployment import command, sign_in_link
from goalgraph_orchestrator.store import keys
from goalgraph_orchestrator.store.database import Database
from goalgraph_orchestrator.store.schema import migrate
from goalgraph_shared.process.addresses import available_port
from tests.support import Service, echo_task, eventually

PROOF = {"Goalgraph-Proof": "p" * 48}
SIGN_IN = "Sign in to goalgraph"


def test_a_key_signs_in_to_a_cookie_that_scripts_cannot_read_until_sign_out(visit, service):
    goal, visitor = service.run(echo_task("a")), visit(service)
    page = visitor.page
    visitor.open(f"goals/{goal.id}")
    worker_key = service.deployment.worker_environment["GOALGRAPH_API_KEY"]
    for key, complaint in (("wrong", "The key is not valid"), (worker_key, "scope 'read'")):
        page.get_by_label("Key").fill(key)
        visitor.button("Sign in").click()
        expect(page.get_by_role("alert")).to_contain_text(complaint)
    page.get_by_label("Key").fill(f" {service.api_key} ")
    visitor.button("Sign in").click()
    visitor.expect_state("succeeded")

    [cookie] = visitor.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], page.evaluate("document.cookie")) == (True, "Strict", "")
    assert service.api_key not in str(visitor.context.storage_state())
    visitor.button("Sign out").click()
    expect(visitor.heading(SIGN_IN)).to_be_visible()
    visitor.context.add_cookies([cookie])
    page.reload()
    expect(visitor.heading(SIGN_IN)).to_be_visible()


def test_a_sign_out_that_failed_says_so(visit, each_service):
    visitor = visit(each_service).sign_in()
    visitor.page.route("**/session", lambda route: route.abort())
    visitor.button("Sign out").click()
    expect(visitor.page.get_by_role("alert")).to_contain_text("You are still signed in")


def test_no_tab_acts_as_the_tenant_that_another_tab_signed_in_to(visit, each_service):
    visitor = visit(each_service).sign_in()
    # This tab misses the news, as a frozen one does.
    deaf = visitor.context.new_page()
    deaf.add_init_script("addEventListener('storage', (event) => event.stopImmediatePropagation())")
    deaf.goto(f"{each_service.url}/#/new")
    deaf.get_by_label("What do you want done?").fill("Meant for the default tenant")
    key, other = each_service.client.create_key("guest", tenant="guests").key, visitor.context.new_page()
    other.goto(sign_in_link(each_service.url, key))
    expect(visitor.page.locator(".who")).to_have_text("guest · guests")
    deaf.evaluate("document.querySelector('form.roomy')?.requestSubmit()")
    expect(deaf.get_by_role("heading", name=SIGN_IN)).to_be_visible()
    with each_service.http(key) as http:
        assert http.get("/v1/goals").json()["items"] == []


def test_a_link_signs_in_once(visit, service):
    link, first, second = sign_in_link(service.url, service.api_key), visit(service), visit(service)
    first.page.goto(link)
    expect(first.heading("Goals")).to_be_visible()
    assert first.page.url.endswith("/#/goals")
    second.page.goto(link)
    expect(second.page.get_by_role("alert")).to_contain_text("has been used or has expired")


def test_revoking_the_key_ends_the_session(visit, service):
    key = service.client.create_key("short-lived")
    visitor = visit(service).sign_in(key.key)
    service.client.revoke_key(key.id)
    expect(visitor.heading(SIGN_IN)).to_be_visible()


def test_revoking_the_key_ends_its_event_stream(service):
    key, goal = service.client.create_key("listener"), service.submit(echo_task("a", gate="revoked"))
    with service.http(key.key) as http, http.stream("GET", f"/v1/goals/{goal.id}/events") as stream:
        service.client.revoke_key(key.id)
        eventually(lambda: http.get("/v1/goals").status_code == 401)
        service.open_gate("revoked")
        assert b"goal.succeeded" not in stream.read()


def test_another_port_of_the_host_gets_the_cookie_and_can_do_nothing_with_it(visit, service, neighbour):
    goal, visitor = service.submit(echo_task("a", gate="never")), visit(service).sign_in()
    cancel, page = f"{service.url}/v1/goals/{goal.id}/cancel", visitor.context.new_page()
    page.goto(neighbour.url)
    cookie = neighbour.seen[0][1]
    assert "goalgraph_session" in cookie
    for headers in ({}, PROOF):
        assert httpx2.post(cancel, headers={"Cookie": cookie, **headers}).status_code == 401

    attempt = "([url, options]) => fetch(url, {credentials: 'include', ...options}).then(() => 'sent', () => 'stopped')"
    assert page.evaluate(attempt, [cancel, {"method": "POST", "mode": "no-cors"}]) == "sent"
    assert page.evaluate(attempt, [cancel, {"method": "POST", "headers": PROOF}]) == "stopped"
    assert page.evaluate(attempt, [f"{service.url}/session", {"method": "DELETE"}]) == "stopped"
    assert service.client.get(goal.id).state == "running"
    visitor.open_goal(goal)
    visitor.expect_state("running")


def test_a_session_cannot_make_a_link_and_a_links_code_is_no_session(service):
    with httpx2.Client(base_url=service.url, headers=PROOF) as http:
        reply = http.post("/session", json={"key": service.api_key}, headers={"Origin": "https://goalgraph.test"})
        assert "; Secure" in reply.headers["set-cookie"]
        http.post("/session", json={"key": service.api_key})
        assert http.get("/v1/goals").status_code == 200
        assert http.post("/session/links").status_code == 401
        [name], code = http.cookies, sign_in_link(service.url, service.api_key).rpartition("/")[2]
        assert http.get("/v1/goals", headers={"Cookie": f"{name}={code}"}).status_code == 401


def test_an_expired_session_is_gone(database_url):
    with closing(Database(database_url)) as database:
        migrate(database)
        keys.add_session(database, "fresh", "hash", 3_600)
        keys.add_session(database, "stale", "hash", -1)
        with database.read() as connection:
            assert [keys.find_session(connection, name, database.now()) for name in ("fresh", "stale")] == [
                "hash",
                None,
            ]
        assert [keys.take_session(database, name) for name in ("stale", "fresh", "fresh")] == [None, "hash", None]


@pytest.mark.parametrize("path", ["%2e%2e/sessions.py", "..%2findex.html", "lib", "%00", "missing.js"])
def test_only_the_dashboards_own_files_are_served(service, path):
    assert httpx2.get(f"{service.url}/assets/{path}").status_code == 404


def test_a_page_outlives_its_server_and_misses_no_event_of_another_replica(visit, postgres):
    with Service(database_url=postgres.new_database(), roles=["tester"]) as service:
        supervisor, port = service.supervisor, available_port("127.0.0.1", 0)
        supervisor.start("replica", command("serve", "--port", str(port)), service.deployment.server_environment)
        goal, visitor = (
            service.submit(echo_task("a", gate="never"), echo_task("b", needs=["a"])),
            visit(service).sign_in(),
        )
        visitor.open_goal(goal, "/events")
        expect(visitor.page.get_by_role("table", name="Events")).to_contain_text("task.running")

        [first] = supervisor.stop(["serve"], 5, signal.SIGKILL)
        expect(visitor.page.get_by_text("Reconnecting")).to_be_visible()
        # As a load balancer would, send this browser's session to the other replica.
        [cookie] = visitor.context.cookies()
        headers = {
            "Host": service.url.removeprefix("http://"),
            "Cookie": f"{cookie['name']}={cookie['value']}",
            "Goalgraph-Proof": visitor.page.evaluate("localStorage['goalgraph.proof']"),
        }
        transport = httpx2.HTTPTransport(retries=8)
        with httpx2.Client(transport=transport, headers=headers, timeout=60) as http:
            cancelled = http.post(f"http://127.0.0.1:{port}/v1/goals/{goal.id}/cancel").raise_for_status().json()
        supervisor.start("serve", first.command, first.environment)

        visitor.expect_state("cancelled")
        numbers = visitor.page.get_by_role("table", name="Events").locator("td:first-child")
        expect(numbers).to_have_text([str(number) for number in range(cancelled["last_event"], 0, -1)])
        expect(visitor.page.get_by_text("Reconnecting")).to_have_count(0)
        visitor.tab("overview")
        expect(visitor.node("b", "cancelled")).to_be_visible()
