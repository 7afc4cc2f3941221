"""How a built-in tool says that it needs something of the machine or of the settings."""

from collections.abc import Callable

from goalgraph_shared.contracts.roles import Role
from goalgraph_shared.settings import Settings
from goalgraph_shared.toolkit import Function

Obstacle = Callable[[Settings, Role], str | None]
"""A function that says why a role cannot have a tool on this worker, if it cannot."""

OBSTACLE = "__goalgraph_obstacle__"
"""The attribute in which `withheld_if` leaves a function's obstacle."""


def withheld_if(obstacle: Obstacle) -> Callable[[Function], Function]:
    """Withhold the tool from each role for which `obstacle` gives a reason."""

    def declare(function: Function) -> Function:
        setattr(function, OBSTACLE, obstacle)
        return function

    return declare
