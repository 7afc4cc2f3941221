"""Run a shell command or a Python program on copies of a task's files, and take back what it made of them."""

from pathlib import Path
from typing import Any, Literal, NotRequired, Protocol

from typing_extensions import TypedDict

from goalgraph_shared.contracts.roles import Role
from goalgraph_shared.jsondata import encode
from goalgraph_shared.settings import Settings
from goalgraph_shared.settings.tables import SandboxKind
from goalgraph_shared.toolkit import RetryableError, ToolError
from goalgraph_workers.files.workspace import Workspace
from goalgraph_workers.runtime.attempt import Attempt
from goalgraph_workers.sandbox.copies import Copies
from goalgraph_workers.sandbox.environment import Environment
from goalgraph_workers.sandbox.launcher import Abandoned, CannotStart, Scratch, launch, probe, scratch_folder

_MAX_COMMAND_BYTES = 100_000  # The kernel allows little more in one argument.
_PROGRAM = "program.py"
# This script runs a program with the variable `data` set from the JSON file beside it.
_RUN_WITH_DATA = (
    "import json, runpy, sys; sys.argv.pop(0); data = json.load(open(sys.argv[0] + '.json', 'rb')); "
    "runpy.run_path(sys.argv[0], {'data': data}, '__main__')"
)


class Call(Protocol):
    """What a command needs to know of the tool call or the check that runs it."""

    attempt: Attempt
    workspace: Workspace

    @property
    def cancelled(self) -> bool: ...


class Ran(TypedDict):
    exit_code: int
    stdout: str
    stderr: str
    notes: NotRequired[list[str]]


def why_cannot_run(settings: Settings, role: Role) -> str | None:
    found = probe(settings)
    if found.kind is None:
        return f"this worker has no sandbox: {found.reason}. {found.remedy}"
    try:
        Environment.of_role(settings, role.environment)
    except ToolError as error:
        return str(error)
    return None


def run(
    ctx: Call, language: Literal["shell", "python"], text: str, *, data: Any = None, keep_changes: bool = True
) -> Ran:
    """Run a command or a program. This blocks until it has ended, or the call is over."""
    settings = ctx.attempt.settings
    role = ctx.attempt.assignment.role
    kind = probe(settings).kind
    if kind is None:
        raise ToolError(why_cannot_run(settings, role))
    if language == "shell" and not _fits_in_an_argument(text):
        raise ToolError(f"a command has no NUL and at most {_MAX_COMMAND_BYTES:,} bytes; put the data in a file")
    environment = Environment.of_role(settings, role.environment)
    notes = []
    with scratch_folder() as scratch:
        copies = Copies(ctx.workspace, scratch.task)
        if language == "python":
            command = [str(environment.python), *_stage_program(text, data, scratch, kind)]
        else:
            command = [_shell(), "-c", "--", text]
        try:
            ending = launch(kind, command, scratch, environment, settings.sandbox, lambda: ctx.cancelled)
        except Abandoned:
            raise ToolError("the command was stopped with its task") from None
        except CannotStart as error:
            raise RetryableError(f"the sandbox failed: {error}") from None
        if ending.limit is not None:
            limit = f"sandbox.{ending.limit} ({getattr(settings.sandbox, ending.limit):,.10g})"
            notes = [f"The command was stopped at the limit {limit}, and its changes were dropped."]
        elif keep_changes:
            notes = copies.take_changes(settings.limits)
    ran = Ran(exit_code=ending.exit_code, stdout=ending.stdout, stderr=ending.stderr)
    if notes:
        ran["notes"] = notes
    return ran


def _fits_in_an_argument(text: str) -> bool:
    return "\0" not in text and len(text.encode()) <= _MAX_COMMAND_BYTES


def _shell() -> str:
    if Path("/bin/bash").exists():
        return "/bin/bash"
    return "/bin/sh"


def _stage_program(source: str, data: Any, scratch: Scratch, kind: SandboxKind) -> list[str]:
    """Write a Python program and its data into the sandbox, and return the interpreter's arguments."""
    (scratch.temporary / _PROGRAM).write_bytes(source.encode())
    program = f"{scratch.path_inside(kind, scratch.temporary)}/{_PROGRAM}"
    if data is None:
        return [program]
    (scratch.temporary / f"{_PROGRAM}.json").write_bytes(encode(data))
    return ["-c", _RUN_WITH_DATA, program]
