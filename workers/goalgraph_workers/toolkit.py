"""What a tool is written with: `@tool`, its context and its errors. `goalgraph` exports these, so they load quickly."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast, get_args, overload

from goalgraph_shared.contracts.plan import MAX_WAIT_SECONDS
from goalgraph_shared.contracts.roles import EffectKind, Role
from goalgraph_shared.text import decode_text

if TYPE_CHECKING:
    from goalgraph_shared.settings import Settings
Function = TypeVar("Function", bound=Callable[..., Any])
Obstacle = Callable[["Settings", Role], str | None]
"""Says why a role cannot have a tool on this worker, if it cannot."""
DECLARATION = "__goalgraph_tool__"
OBSTACLE = "__goalgraph_obstacle__"
if TYPE_CHECKING:
    from goalgraph_workers.files.workspace import Workspace
    from goalgraph_workers.runtime.attempt import Attempt
    from goalgraph_workers.tools.pictures import Pictures
    from goalgraph_workers.tools.secrets import Secrets


class ToolError(Exception):
    """Tell the model that the call did not work, and why. In a tool task, fail the task."""


class RetryableError(Exception):
    """A passing fault: nothing has happened, and it is safe to make the call again later."""

    def __init__(self, message: str = "", *, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class Deferred(Exception):
    """The work goes on elsewhere. The call ends when `ctx.callback_url` is posted to, or at the timeout."""

    def __init__(self, timeout_seconds: float = 86_400) -> None:
        if not 0 < timeout_seconds <= MAX_WAIT_SECONDS:
            raise ValueError(
                f"timeout_seconds is {timeout_seconds!r}; it must be above 0, and {MAX_WAIT_SECONDS:,.0f} at most"
            )
        super().__init__(timeout_seconds)
        self.timeout_seconds = timeout_seconds


@dataclass(frozen=True)
class Declaration:
    name: str
    effect: EffectKind
    approval: bool
    reconcile: Callable[..., Any] | None
    poll: Callable[..., Any] | None = None
    """For work that cannot call back. Once the call was made, this gives its result or raises `Deferred`."""


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(
    *,
    effect: EffectKind = "irreversible",
    approval: bool = False,
    name: str | None = None,
    reconcile: Callable[..., Any] | None = None,
) -> Callable[[Function], Function]: ...
def tool(
    function: Function | None = None,
    /,
    *,
    effect: EffectKind = "irreversible",
    approval: bool = False,
    name: str | None = None,
    reconcile: Callable[..., Any] | None = None,
) -> Function | Callable[[Function], Function]:
    """Offer a function as a tool. It stays an ordinary function.

    `effect` says what a repeat would do: `pure`, `read`, `idempotent` or `irreversible`.
    With `approval`, a person sees the arguments of each call first.
    `reconcile` takes the tool's arguments after a crash in mid-call. It returns the call's result
    if the call took effect, and None if it did not.
    """
    if effect not in get_args(EffectKind):
        raise ValueError(f"effect is {effect!r}; it must be one of {', '.join(get_args(EffectKind))}")

    def declare(function: Function) -> Function:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"the tool {function.__name__} is a generator; return a list instead")
        if inspect.ismethod(function):  # A bound method takes no attributes.
            function = cast(Function, wraps(function)(partial(function)))
        setattr(function, DECLARATION, Declaration(name or function.__name__, effect, approval, reconcile))
        return function

    return declare(function) if function else declare


def withheld_if(obstacle: Obstacle) -> Callable[[Function], Function]:
    """For a built-in tool that needs something of the machine or the settings."""

    def declare(function: Function) -> Function:
        setattr(function, OBSTACLE, obstacle)
        return function

    return declare


class ToolContext:
    """Name a parameter `ctx`, or give it this type, to receive it. Its file methods block."""

    _pictures: "Pictures"

    def __init__(
        self, attempt: "Attempt", workspace: "Workspace", idempotency_key: str, secrets: "Secrets", tool: str
    ) -> None:
        self._secrets, self._tool, self._is_over = secrets, tool, False
        self._attempt, self._workspace = attempt, workspace
        self.idempotency_key = idempotency_key
        """The same for this call in every attempt."""

    @property
    def context(self) -> dict[str, Any]:
        """The submission's `context`. No model sees it or can change it."""
        return self._attempt.assignment.context

    @property
    def goal_id(self) -> str:
        return self._attempt.assignment.goal_id

    @property
    def task_id(self) -> str:
        return self._attempt.assignment.task_id

    @property
    def callback_url(self) -> str:
        """Post `{"result": ...}` or `{"error": "..."}` here to end a `Deferred` call. The same in every attempt."""
        return self._attempt.callback_url(self.idempotency_key)

    @property
    def cancelled(self) -> bool:
        """Whether no one waits for this call any more. A long sync tool can look here and stop early."""
        return self._is_over or not self._attempt.is_live

    def progress(self, text: str) -> None:
        """Tell those who follow the goal what the call is doing. It is not stored, and no model sees it."""
        if not self.cancelled:
            self._attempt.output.note(self._tool, self._secrets.hide(str(text)))

    def secret(self, name: str) -> str:
        """The value of a variable that `[secrets]` names for this tool."""
        return self._secrets.get(self._tool, name)

    def show_picture(self, content: bytes) -> str:
        """Show an image to the model, or else read it by OCR. Put the text that this returns into the result."""
        return self._pictures.show(content)

    def list_files(self, pattern: str = "**") -> list[str]:
        return list(self._workspace.listing(pattern))

    def read_bytes(self, path: str) -> bytes:
        return self._workspace.read(path)

    def read_text(self, path: str) -> str:
        return decode_text(self.read_bytes(path))

    def write_bytes(self, path: str, content: bytes) -> str:
        self._secrets.refuse_in(path, content)
        return self._workspace.write(path, content)

    def write_text(self, path: str, text: str) -> str:
        return self.write_bytes(path, text.encode())
