import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import require
from tests.system.dashboard.browsing import Visitor, chromium, chromium_path


# Playwright keeps an event loop running, so it must be gone before other tests start theirs.
@pytest.fixture(scope="module")
def browser():
    require(chromium_path(), "Chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Makes visitors who have not signed in."""
    visitors = []

    def new(service):
        visitors.append(Visitor(browser, service))
        return visitors[-1]

    yield new
    for each in visitors:
        each.context.close()
    assert [fault for each in visitors for fault in each.faults] == []


@pytest.fixture(scope="module")
def regulars(browser):
    return cache(lambda service: Visitor(browser, service).sign_in())


@pytest.fixture
def visitor(regulars, service):
    """Signed in to the shared service."""
    regular = regulars(service)
    regular.open("pools")  # Whatever the test opens is then drawn afresh.
    yield regular
    regular.page.unroute_all(behavior="ignoreErrors")
    regular.page.evaluate("sessionStorage.clear()")
    faults, regular.faults[:] = list(regular.faults), []
    assert faults == []


@pytest.fixture
def neighbour():
    """Another server on the same host, which notes the path and the cookies of each request."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.path, self.headers.get("Cookie")))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<title>neighbour</title>")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.seen = f"http://127.0.0.1:{server.server_port}", seen
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()
