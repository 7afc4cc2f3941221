"""An MCP server behind a gateway that misbehaves on request, written by hand so that it can break the protocol."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def _tool(name, fields, output=None):
    schema = {"type": "object", "properties": {field: {} for field in fields}, "required": fields[:1]}
    return {"name": name, "inputSchema": schema, **({"outputSchema": output} if output else {})}


RECEIPT = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
TOOLS = [
    _tool("charge", ["how", "id"], RECEIPT),
    _tool("hold", ["how"], RECEIPT),
    _tool("book", ["how"], RECEIPT),
    _tool("look", ["how"]),
    _tool("refund", ["id"]),
    _tool("release", ["reference"]),
]


class Gateway(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.calls = []
        self.call_statuses = []
        self.listing_statuses = []
        self.next_cursor = lambda cursor: None
        self.gate = threading.Event()

    def called(self, tool):
        return [arguments for name, arguments in self.calls if name == tool]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *details):
        pass

    def do_POST(self):
        self.message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        method = self.message["method"]
        params = self.message.get("params") or {}
        if "id" not in self.message:
            self.reply(202)
        elif method == "initialize":
            about = {"name": "bank", "version": "1"}
            self.answer(result={"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about})
        elif method == "tools/list":
            self.list_tools(params.get("cursor"))
        elif method == "tools/call":
            self.call(params["name"], params["arguments"])
        else:
            self.answer(error={"code": -32601, "message": "no such method"})

    def list_tools(self, cursor):
        if self.server.listing_statuses:
            self.reply(self.server.listing_statuses.pop(0))
        elif next_cursor := self.server.next_cursor(cursor):
            self.answer(result={"tools": TOOLS, "nextCursor": next_cursor})
        else:
            self.answer(result={"tools": TOOLS})

    def call(self, name, arguments):
        self.server.calls.append((name, arguments))
        how = arguments.get("how")
        result = {"content": [], "structuredContent": {"id": "r1"}}
        if how == "slow":
            self.server.gate.wait(60)
        if self.server.call_statuses:
            self.reply(self.server.call_statuses.pop(0))
        elif isinstance(how, int) and how < 0:
            self.answer(error={"code": how, "message": "no"})
        elif isinstance(how, int):
            self.reply(how)
        elif how == "web page":
            self.reply(200, "text/html", "<p>Signed out</p>")
        elif how == "half a reply":
            self.reply(200, "application/json", '{"jsonrpc": "2.0", "res')
        elif how == "empty stream":
            self.reply(200, "text/event-stream")
        elif how != "hang up":
            self.answer(result=result | _RESULTS.get(how, {}))

    def answer(self, **body):
        data = json.dumps({"jsonrpc": "2.0", "id": self.message["id"], **body})
        self.reply(200, "text/event-stream", f"event: message\ndata: {data}\n\n")

    def reply(self, status, content_type="text/plain", body=""):
        self.send_response(status)
        self.send_header("content-type", content_type)
        if status == 429:
            self.send_header("retry-after", "1")
        self.end_headers()
        self.wfile.write(body.encode())


_RESULTS = {
    "error": {"isError": True, "content": [{"type": "text", "text": "the card was declined"}]},
    "misfit": {"structuredContent": {"id": 7}},
    "bad picture": {"content": [{"type": "image", "mimeType": "image/png", "data": "AAAA"}]},
    "large": {"structuredContent": {"id": "x" * 1_500_000}},
    "too large": {"structuredContent": {"id": "x" * 2_500_000}},
}


def unbook(how, result):
    """An undo that is a function. It runs in the worker, in the service's folder."""
    with Path("unbooked.log").open("a") as log:
        log.write(f"{how} {result['id']}\n")
