"""Servers on loopback that the service sends to."""

import json
import os
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

from goalgraph_shared.process.addresses import available_port
from tests.support import eventually, require


class Receiver(ThreadingHTTPServer):
    """Keeps what is posted to it. `answer` gives the status and headers for a body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.posts, self.connections = f"http://127.0.0.1:{self.server_port}", [], 0
        self.answer = lambda body: (200, {})
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def about(self, goal):
        return [(headers, body) for headers, body in self.posts if goal.id.encode() in body]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, headers = self.server.answer(body)
        self.server.posts.append((dict(self.headers), body))
        self.send_response(status)
        for name, value in {**headers, "Content-Length": "0"}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def seaweedfs(folder):
    """A real S3 server that checks signatures. Gives the `blob_url` of its one bucket."""
    require(shutil.which("weed"), "SeaweedFS")
    credentials = [{"accessKey": "tester", "secretKey": "se/cret"}]
    identities = [{"name": "tester", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    options = {name: available_port() for name in names} | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.peers": "none",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 20,
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, env={**os.environ, "HOME": str(folder)})
    endpoint = f"http://127.0.0.1:{options['s3.port']}"

    def is_ready():
        assert process.poll() is None, (folder / "log").read_text()[-2_000:]
        try:
            # A bucket is a folder of the filer's.
            made = httpx2.post(f"http://127.0.0.1:{options['filer.port']}/buckets/blobs/", trust_env=False)
            return made.status_code < 600 and httpx2.get(f"{endpoint}/healthz", trust_env=False).is_success
        except httpx2.TransportError:
            return False

    try:
        eventually(is_ready, 120)
        yield f"s3://tester:se%2Fcret@blobs/goalgraph?endpoint={endpoint}&region=us-east-1"
    finally:
        process.kill()
        process.wait()
