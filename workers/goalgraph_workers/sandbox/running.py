"""Run a shell command or a Python program on a task's files."""

from pathlib import Path
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from goalgraph_shared.contracts.roles import Role
from goalgraph_shared.jsondata import encode
from goalgraph_shared.settings import Settings
from goalgraph_workers.context import ToolContext
from goalgraph_workers.sandbox.environment import Environment
from goalgraph_workers.sandbox.launching import Abandoned, CannotStart, launch, scratch_folder
from goalgraph_workers.sandbox.probing import probe
from goalgraph_workers.sandbox.staging import Stage
from goalgraph_workers.tooling import RetryableError, ToolError

_MAX_COMMAND_BYTES = 100_000  # The kernel allows little more in one argument.
_PROGRAM = "program.py"
_WITH_DATA = (
    "import json, runpy, sys; sys.argv.pop(0); data = json.load(open(sys.argv[0] + '.json', 'rb')); "
    "runpy.run_path(sys.argv[0], {'data': data}, '__main__')"
)


class Ran(TypedDict):
    exit_code: int
    stdout: str
    stderr: str
    notes: NotRequired[list[str]]


def why_cannot_run(settings: Settings, role: Role) -> str | None:
    if (found := probe(settings)).kind is None:
        return f"this worker has no sandbox: {found.reason}. {found.remedy}"
    try:
        Environment.of_role(settings, role.environment)
    except ToolError as error:
        return str(error)
    return None


def run(
    ctx: ToolContext, language: Literal["shell", "python"], text: str, *, data: Any = None, keep_changes: bool = True
) -> Ran:
    """Blocks until the command has ended, or the call is over."""
    settings, role = ctx._attempt.settings, ctx._attempt.assignment.role
    if (kind := probe(settings).kind) is None:
        raise ToolError(why_cannot_run(settings, role))
    if language == "shell" and ("\0" in text or len(text.encode()) > _MAX_COMMAND_BYTES):
        raise ToolError(f"a command has no NUL and at most {_MAX_COMMAND_BYTES:,} bytes; put the data in a file")
    environment = Environment.of_role(settings, role.environment)
    with scratch_folder() as scratch:
        stage = Stage(ctx._workspace, scratch.task)
        if language == "python":
            (scratch.temporary / _PROGRAM).write_bytes(text.encode())
            command = [str(environment.python), f"{scratch.inside(kind, scratch.temporary)}/{_PROGRAM}"]
            if data is not None:
                (scratch.temporary / f"{_PROGRAM}.json").write_bytes(encode(data))
                command[1:1] = ["-c", _WITH_DATA]
        else:
            command = ["/bin/bash" if Path("/bin/bash").exists() else "/bin/sh", "-c", "--", text]
        try:
            ending = launch(kind, command, scratch, environment, settings.sandbox, lambda: ctx.cancelled)
        except Abandoned:
            raise ToolError("the command was stopped with its task") from None
        except CannotStart as error:
            raise RetryableError(f"the sandbox failed: {error}") from None
        if ending.limit is not None:
            limit = f"sandbox.{ending.limit} ({getattr(settings.sandbox, ending.limit):,.10g})"
            notes = [f"The command was stopped at the limit {limit}, and its changes were dropped."]
        else:
            notes = stage.take_changes(settings.limits) if keep_changes else []
    ran = Ran(exit_code=ending.exit_code, stdout=ending.stdout, stderr=ending.stderr)
    if notes:
        ran["notes"] = notes
    return ran
