"""Start one command under the supervisor, and wait for it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from goalgraph_shared.settings import Settings
from goalgraph_shared.settings.tables import SandboxKind, SandboxSettings
from goalgraph_workers.sandbox.environment import Environment

_HERE = Path(__file__).parent
_POLL_SECONDS = 0.05
_BUBBLEWRAP_PROCESSES = 2
_REMEDY = (
    "Install bubblewrap and allow unprivileged user namespaces, or run the worker on Linux 6.2 or later with "
    'Landlock. To run commands with no confinement at all, set kind = "unconfined" under [sandbox].'
)
_probe_lock = threading.Lock()


class CannotStart(Exception):
    """The sandbox itself failed, and not the command."""


class Abandoned(Exception):
    """No one waits for the command any more, and it has been killed."""


@dataclass(frozen=True)
class Ending:
    exit_code: int
    stdout: str
    stderr: str
    limit: str | None
    """The limit at which the command was stopped."""


@dataclass(frozen=True)
class Scratch:
    """The only folders that a command can write."""

    root: Path

    @property
    def task(self) -> Path:
        return self.root / "task"

    @property
    def temporary(self) -> Path:
        return self.root / "tmp"

    def path_inside(self, kind: SandboxKind, folder: Path) -> str:
        """Return the path under which the command sees one of the two folders."""
        if kind == "bubblewrap":
            return f"/{folder.name}"
        return str(folder)


@contextmanager
def scratch_folder() -> Iterator[Scratch]:
    folder = tempfile.TemporaryDirectory(prefix="goalgraph-sandbox-", ignore_cleanup_errors=True)
    try:
        scratch = Scratch(Path(folder.name).resolve())
        scratch.task.mkdir()
        scratch.temporary.mkdir()
        yield scratch
    finally:
        with suppress(RecursionError):  # A command can nest folders deeper than Python can follow.
            folder.cleanup()


def launch(
    kind: SandboxKind,
    command: list[str],
    scratch: Scratch,
    environment: Environment,
    limits: SandboxSettings,
    is_abandoned: Callable[[], bool] = lambda: False,
) -> Ending:
    """Run a command to its end. When this returns or raises, nothing that the command started is alive."""
    task_folder = scratch.path_inside(kind, scratch.task)
    temporary_folder = scratch.path_inside(kind, scratch.temporary)
    job = {
        "command": [*_confinement(kind, scratch, environment), *command],
        "folder": str(scratch.task),
        "scratch": str(scratch.root),
        "variables": environment.variables(task_folder, temporary_folder),
        "limits": limits.model_dump(),
        "sandbox_processes": _BUBBLEWRAP_PROCESSES if kind == "bubblewrap" else 0,
    }
    # The supervisor kills the command when this pipe closes, which it also does if the worker dies.
    read_descriptor, write_descriptor = os.pipe()
    with os.fdopen(write_descriptor, "wb") as our_end, os.fdopen(read_descriptor, "rb") as supervisors_end:
        supervisor = subprocess.Popen(
            [sys.executable, "-S", "-P", str(_HERE / "supervisor.py")],
            stdin=supervisors_end,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=_supervisor_variables(),
            start_new_session=True,
        )
        supervisors_end.close()
        with suppress(BrokenPipeError):
            our_end.write(json.dumps(job).encode() + b"\n")
            our_end.flush()
        output = _wait_unless_abandoned(supervisor, is_abandoned)
    if output is None:
        supervisor.communicate()
        raise Abandoned
    stdout, stderr = output
    if supervisor.returncode == 0:
        return Ending(**json.loads(stdout))
    traceback = stderr.decode(errors="replace").splitlines()
    if traceback:
        raise CannotStart(traceback[-1])
    raise CannotStart(f"its supervisor ended with {supervisor.returncode}")


def _wait_unless_abandoned(
    supervisor: "subprocess.Popen[bytes]", is_abandoned: Callable[[], bool]
) -> tuple[bytes, bytes] | None:
    while not is_abandoned():
        with suppress(subprocess.TimeoutExpired):
            return supervisor.communicate(timeout=_POLL_SECONDS)
    return None


def _supervisor_variables() -> dict[str, str]:
    """The supervisor gets only what it needs to start Python and to find psutil."""
    psutil = find_spec("psutil")
    assert psutil is not None and psutil.origin is not None
    variables = {"PYTHONPATH": str(Path(psutil.origin).parent.parent)}
    for name in ("LD_LIBRARY_PATH", "PYTHONHOME"):
        if os.environ.get(name):
            variables[name] = os.environ[name]
    return variables


def _confinement(kind: SandboxKind, scratch: Scratch, environment: Environment) -> list[str]:
    """Return the words that go in front of a command to confine it."""
    if kind == "unconfined":
        return []
    if kind == "landlock":
        paths = {"readable": environment.paths, "writable": [str(scratch.task), str(scratch.temporary)]}
        return [sys.executable, "-I", "-S", str(_HERE / "landlock.py"), json.dumps(paths)]
    words = [shutil.which("bwrap") or "bwrap"]
    words += ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]
    words += ["--hostname", "sandbox"]
    words += ["--proc", "/proc", "--dev", "/dev"]
    words += ["--bind", str(scratch.task), "/task", "--chdir", "/task"]
    words += ["--bind", str(scratch.temporary), "/tmp"]
    words += ["--bind", str(scratch.temporary), "/dev/shm"]
    for path in environment.paths:
        words += ["--ro-bind", path, path]
    words += ["--remount-ro", "/dev", "--remount-ro", "/"]
    return [*words, "--"]


@dataclass(frozen=True)
class Probe:
    kind: SandboxKind | None
    """None if no command can run."""
    reason: str = ""
    """Why there is no sandbox, or why there is no better one."""
    remedy: str = ""


def probe(settings: Settings) -> Probe:
    """Find the best sandbox that the settings allow, by running a trivial command. The first call blocks."""
    wanted = settings.sandbox.kind
    if wanted == "off":
        return Probe(None, "the setting sandbox.kind is off", 'Set kind = "auto" under [sandbox].')
    if wanted == "unconfined":
        reason = "the setting sandbox.kind is unconfined, so commands can do all that the worker can"
        return Probe(wanted, reason, 'Set kind = "auto" under [sandbox].')
    kinds: list[SandboxKind] = ["bubblewrap", "landlock"] if wanted == "auto" else [wanted]
    faults: list[str] = []
    for kind in kinds:
        with _probe_lock:
            fault = _fault(kind)
        if fault is None:
            return Probe(kind, "; ".join(faults))
        faults.append(f"{kind} {fault}")
    return Probe(None, "; ".join(faults), _REMEDY)


@cache
def _fault(kind: SandboxKind) -> str | None:
    """Say why a kind of sandbox does not work on this machine."""
    if sys.platform != "linux":
        return "needs Linux"
    if kind == "bubblewrap" and shutil.which("bwrap") is None:
        return "is not installed"
    try:
        with scratch_folder() as scratch:
            ending = launch(kind, ["/bin/sh", "-c", ":"], scratch, Environment.of_worker(), SandboxSettings())
    except (CannotStart, OSError) as error:
        return f"cannot start: {error}"
    if ending.exit_code:
        return f"cannot start: {ending.stderr.strip() or ending.exit_code}"
    return None
