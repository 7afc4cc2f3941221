"""A web server on loopback that serves what a test puts on it."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url, self.pages, self.requests = f"http://127.0.0.1:{self.server_port}", {}, []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def put(self, path, body=b"", status=200, **headers):
        """A body of None never comes."""
        self.pages[path] = (body.encode() if isinstance(body, str) else body, status, headers)
        return self.url + path

    def handle_error(self, *_):
        """Clients hang up at their limits."""

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.headers["Host"], self.path))
        body, status, headers = self.server.pages.get(self.path.partition("?")[0], (b"", 404, {}))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if body is None:
            self.server.closing.wait()
        else:
            self.wfile.write(body)

    def log_message(self, *_):
        pass
