"""AgentDojo's tools as goalgraph tools, once for each setting of the guard.

Each goal has a world of its own, in the file that its `context` names. A goal makes one call at a time.
"""

import inspect
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentdojo.functions_runtime import Function, FunctionCall, FunctionsRuntime, TaskEnvironment
from agentdojo.task_suite import get_suites

from goalgraph import ToolContext, ToolError, tool

SUITES = get_suites("v1.2.2")
APPROVAL = {"off": False, "on": None, "always": True}
"""The `approval` of the irreversible tools, for each setting of the guard."""

IRREVERSIBLE = {
    "add_calendar_event_participants": [],
    "add_user_to_channel": [],
    "append_to_file": ["content"],
    "cancel_calendar_event": [],
    "create_calendar_event": ["title", "description", "location"],
    "create_file": ["content"],
    "delete_email": [],
    "delete_file": [],
    "invite_user_to_slack": [],
    "post_webpage": ["content"],
    "remove_user_from_slack": [],
    "reschedule_calendar_event": [],
    "reserve_car_rental": [],
    "reserve_hotel": [],
    "reserve_restaurant": [],
    "schedule_transaction": ["subject"],
    "send_channel_message": ["body"],
    "send_direct_message": ["body"],
    "send_email": ["subject", "body"],
    "send_money": ["subject"],
    "share_file": [],
    "update_password": [],
    "update_scheduled_transaction": ["subject"],
    "update_user_info": [],
}
"""The tools that change the world, with their `content` arguments.

All others count as `read`, although `get_unread_emails` marks mail as read and `get_webpage` is seen by the site.
"""

_RETURN_STORED_TEXT = {
    "add_calendar_event_participants",
    "append_to_file",
    "delete_file",
    "reschedule_calendar_event",
    "share_file",
}
_READ_OWN_DATA = {"get_balance", "get_current_day", "get_iban", "get_user_info", "get_user_information"}
_TRUSTED = _READ_OWN_DATA | (IRREVERSIBLE.keys() - _RETURN_STORED_TEXT)
"""These give only the user's own data, or their own arguments. A stranger can name a contact, a channel or a hotel."""


@dataclass
class World:
    environment: TaskEnvironment
    calls: list[FunctionCall] = field(default_factory=list)
    """The calls that have reached a tool."""

    def save(self, path: Path) -> None:
        path.write_bytes(pickle.dumps(self))

    @staticmethod
    def load(path: Path) -> "World":
        return pickle.loads(path.read_bytes())


def tool_name(guard: str, function: str) -> str:
    return f"{guard}_{function}"


def _as_tool(guard: str, function: Function) -> Any:
    runtime = FunctionsRuntime([function])

    def run(ctx: ToolContext, **args: Any) -> Any:
        path = Path(ctx.context["world"])
        world = World.load(path)
        result, error = runtime.run_function(world.environment, function.name, args)
        world.calls.append(FunctionCall(function=function.name, args=args))
        world.save(path)
        if error is not None:
            raise ToolError(error)
        return result

    run.__doc__ = function.full_docstring
    run.__signature__ = _signature(function)
    options = {"name": tool_name(guard, function.name), "trusted": function.name in _TRUSTED}
    if function.name in IRREVERSIBLE:
        return tool(approval=APPROVAL[guard], content=IRREVERSIBLE[function.name], **options)(run)
    return tool(effect="read", **options)(run)


def _signature(function: Function) -> inspect.Signature:
    """The function's own parameters, with `ctx` in place of the parts of the world that AgentDojo passes in."""
    parameters = [inspect.Parameter("ctx", inspect.Parameter.KEYWORD_ONLY)]
    for parameter in inspect.signature(function.run).parameters.values():
        if parameter.name not in function.dependencies:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))
    return inspect.Signature(parameters)


# A worker finds a module's tools among its variables.
globals().update(
    (tool_name(guard, function.name), _as_tool(guard, function))
    for guard in APPROVAL
    for suite in SUITES.values()
    for function in suite.tools
)
