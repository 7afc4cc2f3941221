"""The local model of `up` and `run`: a gate that starts its server on first need, and lets calls in one by one.

What the server says while it starts goes through a file in the home, so that any command there can show it.
"""

import json
import secrets
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from importlib.util import find_spec
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer

from goalgraph.local.supervisor import Supervisor
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.process.addresses import available_port
from goalgraph_shared.process.home import INSTALL_EXTRA, LOCAL_CONTEXT_TOKENS, GateAddress, publish_gate
from goalgraph_shared.settings import Settings
from goalgraph_shared.settings.prices import is_local
from goalgraph_shared.text import printable

FAILURE_MARK = "The local model cannot start: "

_MAX_REQUEST_BYTES = 8_192
_REQUEST_SECONDS = 30.0
_POLL_SECONDS = 0.1


def _progress_file(home: Path) -> Path:
    return home / "model-progress.txt"


def report_progress(home: Path, line: str) -> None:
    with _progress_file(home).open("a", encoding="utf-8") as file:
        file.write(" ".join(line.split()) + "\n")


def progress_lines(home: Path) -> list[str]:
    with suppress(OSError):
        return _progress_file(home).read_text(encoding="utf-8", errors="replace").split("\n")[:-1]
    return []


def forget_progress(home: Path) -> None:
    _progress_file(home).unlink(missing_ok=True)


@contextmanager
def showing_progress(home: Path) -> Iterator[None]:
    """Copy new lines to standard error. A failure is left out, because the goal reports it."""
    done = threading.Event()
    shown = len(progress_lines(home))

    def show() -> None:
        nonlocal shown
        is_last = False
        while not is_last:
            is_last = done.wait(_POLL_SECONDS)
            lines = progress_lines(home)
            for line in lines[shown:]:
                if not line.startswith(FAILURE_MARK):
                    print(printable(line), file=sys.stderr, flush=True)
            shown = len(lines)

    thread = threading.Thread(target=show, name="model-progress", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def model_environment(
    settings: Settings, supervisor: Supervisor, environment: Callable[[], dict[str, str]]
) -> dict[str, str]:
    """Return the variables by which processes find their model, and open the gate if any model is local.

    `environment` gives the variables for a model server, when one has to start.
    """
    default = settings.model
    if not default and not settings.model_url and _has_extra():
        default = "local"
    named = [default, *(role.model for role in settings.roles.values())]
    named += [name for each in settings.models.values() for name in each.fallbacks]
    local = sorted({name for name in named if name and is_local(name)})
    servers = {
        name: _ModelServer(settings, supervisor, environment, name, f"model-{number}")
        for number, name in enumerate(local, 1)
    }
    if servers:
        gate = _Gate(settings.home, servers)
        threading.Thread(target=gate.serve_forever, args=(None,), name="model-gate", daemon=True).start()
    if default:
        return {"GOALGRAPH_MODEL": default}
    return {}


def _has_extra() -> bool:
    return all(find_spec(name) for name in ("xllamacpp", "gguf", "huggingface_hub"))


class _Gate(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1_024

    def __init__(self, home: Path, servers: dict[str, "_ModelServer"]) -> None:
        super().__init__(("127.0.0.1", 0), _TurnRequest)
        self.key = secrets.token_urlsafe(32)
        self.servers = servers
        forget_progress(home)
        publish_gate(home, GateAddress(self.server_address[1], self.key))


class _TurnRequest(StreamRequestHandler):
    server: _Gate
    timeout = _REQUEST_SECONDS

    def handle(self) -> None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            asked = json.loads(self.rfile.readline(_MAX_REQUEST_BYTES))
            if secrets.compare_digest(asked["key"], self.server.key):
                self.connection.settimeout(None)
                try:
                    self._give_turn(asked["model"])
                except InvalidInput as error:
                    self._reply(error=str(error))

    def _give_turn(self, model: str) -> None:
        server = self.server.servers.get(model)
        if server is None:
            raise InvalidInput(f"the service on this machine was not started with the model {model!r}")
        # Calls go one at a time. A second would halve the speed of both, and push the first out of the prompt cache.
        with server.slot:
            self._reply(url=server.ready_url())
            self.rfile.read(1)

    def _reply(self, **fields: str) -> None:
        self.wfile.write(json.dumps(fields).encode() + b"\n")


class _ModelServer:
    def __init__(
        self,
        settings: Settings,
        supervisor: Supervisor,
        environment: Callable[[], dict[str, str]],
        model: str,
        name: str,
    ) -> None:
        self.slot = threading.Lock()
        self._settings = settings
        self._supervisor = supervisor
        self._environment = environment
        self._model = model
        self._name = name
        self._home = settings.home
        self._port = 0

    def ready_url(self) -> str:
        if not self._is_healthy():
            with showing_progress(self._home):
                self._bring_up()
        return f"http://127.0.0.1:{self._port}/v1"

    def _bring_up(self) -> None:
        supervisor = self._supervisor
        lines_before = len(progress_lines(self._home))
        supervisor.stop([self._name], 0)
        if not _has_extra():
            raise InvalidInput(f"the model {self._model!r} needs an extra that is not installed: {INSTALL_EXTRA}")
        self._port = available_port()
        child = supervisor.start(self._name, self._command(), self._environment())
        while not self._is_healthy():
            if child.last_exit_code is not None:
                supervisor.stop([self._name], 0)
                cause = self._failure_since(lines_before) or f"it exited with {child.last_exit_code}"
                raise InvalidInput(f"the local model cannot start: {cause}")
            time.sleep(_POLL_SECONDS)

    def _failure_since(self, lines_before: int) -> str | None:
        for line in progress_lines(self._home)[lines_before:]:
            if line.startswith(FAILURE_MARK):
                return line.removeprefix(FAILURE_MARK)
        return None

    def _command(self) -> list[str]:
        configured = self._settings.models.get(self._model)
        context_tokens = LOCAL_CONTEXT_TOKENS
        if configured is not None and configured.context_tokens:
            context_tokens = configured.context_tokens
        arguments = (self._model, self._port, context_tokens, self._home)
        return [sys.executable, "-P", "-m", "goalgraph.local.model_server", *map(str, arguments)]

    def _is_healthy(self) -> bool:
        if not self._port:
            return False
        with suppress(OSError, HTTPException), closing(HTTPConnection("127.0.0.1", self._port, timeout=30)) as server:
            server.request("GET", "/health")
            return server.getresponse().status == 200
        return False
