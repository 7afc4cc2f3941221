"""Start one command under the warden, and wait for it."""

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
_REMEDY = (
    "Install bubblewrap and allow unprivileged user namespaces, or run the worker on Linux 6.2 or later with "
    'Landlock. To run commands with no confinement at all, set kind = "unconfined" under [sandbox].'
)
_one_at_a_time = threading.Lock()


class CannotStart(Exception):
    """The machinery failed, not the command."""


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

    def inside(self, kind: SandboxKind, folder: Path) -> str:
        """What the command calls one of the two."""
        return f"/{folder.name}" if kind == "bubblewrap" else str(folder)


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
    """When this returns or raises, nothing that the command started is alive."""
    order = {
        "command": [*_confinement(kind, scratch, environment), *command],
        "folder": str(scratch.task),
        "scratch": str(scratch.root),
        "variables": environment.variables(scratch.inside(kind, scratch.task), scratch.inside(kind, scratch.temporary)),
        "limits": limits.model_dump(),
        "own_processes": 2 if kind == "bubblewrap" else 0,
    }
    # The warden kills the command when this pipe closes, so also when the worker dies.
    lifeline, held = os.pipe()
    with os.fdopen(held, "wb") as hold, os.fdopen(lifeline, "rb") as given:
        warden = subprocess.Popen(
            [sys.executable, "-S", "-P", str(_HERE / "warden.py")],
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=_warden_variables(),
            start_new_session=True,
        )
        given.close()
        with suppress(BrokenPipeError):
            hold.write(json.dumps(order).encode() + b"\n")
            hold.flush()
        answer = None
        while answer is None and not is_abandoned():
            with suppress(subprocess.TimeoutExpired):
                answer = warden.communicate(timeout=_POLL_SECONDS)
    if answer is None:
        warden.communicate()
        raise Abandoned
    if warden.returncode:
        lines = answer[1].decode(errors="replace").splitlines()
        raise CannotStart(lines[-1] if lines else f"its warden ended with {warden.returncode}")
    return Ending(**json.loads(answer[0]))


def _warden_variables() -> dict[str, str]:
    psutil = find_spec("psutil")
    assert psutil is not None and psutil.origin is not None
    loader = {name: value for name in ("LD_LIBRARY_PATH", "PYTHONHOME") if (value := os.environ.get(name))}
    return {"PYTHONPATH": str(Path(psutil.origin).parent.parent), **loader}


def _confinement(kind: SandboxKind, scratch: Scratch, environment: Environment) -> list[str]:
    if kind == "unconfined":
        return []
    if kind == "landlock":
        paths = {"readable": environment.paths, "writable": [str(scratch.task), str(scratch.temporary)]}
        return [sys.executable, "-I", "-S", str(_HERE / "landlock.py"), json.dumps(paths)]
    words = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--cap-drop", "ALL", "--die-with-parent"]
    words += ["--new-session", "--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"]
    words += ["--bind", str(scratch.task), "/task", "--chdir", "/task"]
    words += ["--bind", str(scratch.temporary), "/tmp", "--bind", str(scratch.temporary), "/dev/shm"]
    for path in environment.paths:
        words += ["--ro-bind", path, path]
    return [*words, "--remount-ro", "/dev", "--remount-ro", "/", "--"]


@dataclass(frozen=True)
class Probe:
    kind: SandboxKind | None
    """None if no command can run."""
    reason: str = ""
    """Why there is no sandbox, or why there is no better one."""
    remedy: str = ""


def probe(settings: Settings) -> Probe:
    """Run a trivial command in each sandbox that the settings allow. It blocks, once a process."""
    wanted = settings.sandbox.kind
    if wanted == "off":
        return Probe(None, "the setting sandbox.kind is off", 'Set kind = "auto" under [sandbox].')
    if wanted == "unconfined":
        reason = "the setting sandbox.kind is unconfined, so commands can do all that the worker can"
        return Probe(wanted, reason, 'Set kind = "auto" under [sandbox].')
    kinds: list[SandboxKind] = ["bubblewrap", "landlock"] if wanted == "auto" else [wanted]
    faults: list[str] = []
    for kind in kinds:
        with _one_at_a_time:
            fault = _fault(kind)
        if fault is None:
            return Probe(kind, "; ".join(faults))
        faults.append(f"{kind} {fault}")
    return Probe(None, "; ".join(faults), _REMEDY)


@cache
def _fault(kind: SandboxKind) -> str | None:
    if sys.platform != "linux":
        return "needs Linux"
    if kind == "bubblewrap" and shutil.which("bwrap") is None:
        return "is not installed"
    try:
        with scratch_folder() as scratch:
            ending = launch(kind, ["/bin/sh", "-c", ":"], scratch, Environment.of_worker(), SandboxSettings())
    except (CannotStart, OSError) as error:
        return f"cannot start: {error}"
    return f"cannot start: {ending.stderr.strip() or ending.exit_code}" if ending.exit_code else None
