"""`@tool`: how a function becomes a tool."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, get_args, overload

from goalgraph_shared.contracts.roles import EffectKind, Role

if TYPE_CHECKING:
    from goalgraph_shared.settings import Settings

Function = TypeVar("Function", bound=Callable[..., Any])
Obstacle = Callable[["Settings", Role], str | None]
"""Says why a role cannot have a tool on this worker, if it cannot."""

DECLARATION = "__goalgraph_tool__"
OBSTACLE = "__goalgraph_obstacle__"


class ToolError(Exception):
    """Tell the model that the call did not work, and why. In a tool task, fail the task."""


class RetryableError(Exception):
    """A passing fault: nothing has happened, and it is safe to make the call again later."""

    def __init__(self, message: str = "", *, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


@dataclass(frozen=True)
class Declaration:
    name: str
    effect: EffectKind
    approval: bool
    reconcile: Callable[..., Any] | None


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
        setattr(function, DECLARATION, Declaration(name or function.__name__, effect, approval, reconcile))
        return function

    return declare(function) if function else declare


def withheld_if(obstacle: Obstacle) -> Callable[[Function], Function]:
    """For a built-in tool that needs something of the machine or the settings."""

    def declare(function: Function) -> Function:
        setattr(function, OBSTACLE, obstacle)
        return function

    return declare
