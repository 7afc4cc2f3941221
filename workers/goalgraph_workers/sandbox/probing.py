"""Which sandbox works on this machine."""

import shutil
import sys
import threading
from dataclasses import dataclass
from functools import cache

from goalgraph_shared.settings import Settings
from goalgraph_shared.tool_settings import SandboxKind, SandboxSettings
from goalgraph_workers.sandbox.environment import Environment
from goalgraph_workers.sandbox.launching import CannotStart, launch, scratch_folder

_REMEDY = (
    "Install bubblewrap and allow unprivileged user namespaces, or run the worker on Linux 6.2 or later with "
    'Landlock. To run commands with no confinement at all, set kind = "unconfined" under [sandbox].'
)
_one_at_a_time = threading.Lock()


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
