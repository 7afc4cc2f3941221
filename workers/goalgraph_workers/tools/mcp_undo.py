"""The undo that the settings name for an MCP tool. A mistake in one is refused when the worker starts."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp.types import Tool as ListedTool

from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.plans.references import find_references, resolve
from goalgraph_shared.plans.schemas import argument_problems
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.toolkit import ToolContext, ToolError
from goalgraph_workers.tools.functions import UNDO_RESULT, import_function, require_callable_undo

Call = Callable[[ToolContext, dict[str, Any]], Awaitable[Any]]

_REMEDY = 'give the undo args, as in args = { id = "${result.id}" }'


def function_as_undo(tool: ToolInfo, name: str) -> Callable[..., Any]:
    function = import_function(name, f"the undo of {tool.name!r}")
    require_callable_undo(tool.name, function, tool.parameters.get("properties", {}))
    return function


def tool_as_undo(
    tool: ToolInfo, undoing: ListedTool, args: dict[str, Any] | None, call: Call, limits: Limits
) -> Callable[..., Any]:
    """Make an undo that calls another tool of the same server."""
    try:
        if args is None:
            _require_matching_names(tool, undoing)
        else:
            _require_fitting_args(tool, undoing, args)
    except InvalidInput as error:
        raise InvalidInput(f"{undoing.name} cannot undo {tool.name!r}: {error}") from None

    async def undo(_goalgraph_context: ToolContext, result: Any, **arguments: Any) -> Any:
        arguments = _defaults_of(tool) | arguments
        try:
            if args is None:
                given = _match_names(undoing, arguments, result)
            else:
                given = resolve(args, {"args": arguments, UNDO_RESULT: result}, limits)
            problems = argument_problems(given, undoing.input_schema)
            if problems:
                raise InvalidInput(problems)
        except InvalidInput as error:
            raise ToolError(f"{undoing.name} cannot be called: {error}") from None
        try:
            return await call(_goalgraph_context, given)
        except TaskFailed as error:
            # An undo that may have happened is recorded as such, which an attempt that merely ends would not do.
            raise ConnectionError(error.failure.message) from None

    return undo


def _defaults_of(tool: ToolInfo) -> dict[str, Any]:
    schemas = tool.parameters.get("properties", {})
    return {name: each["default"] for name, each in schemas.items() if isinstance(each, dict) and "default" in each}


def _require_matching_names(tool: ToolInfo, undoing: ListedTool) -> None:
    result_fields = (tool.returns or {}).get("properties")
    if result_fields is None:
        return  # The result may have any field.
    on_offer = [*tool.parameters.get("properties", {}), *result_fields, UNDO_RESULT]
    for name in undoing.input_schema.get("required", ()):
        if name not in on_offer:
            raise InvalidInput(f"it needs {name!r}, which is neither an argument nor a field of the result; {_REMEDY}")


def _require_fitting_args(tool: ToolInfo, undoing: ListedTool, args: dict[str, Any]) -> None:
    parameters = tool.parameters.get("properties", {})
    undecided = set()
    for place, reference in find_references(args):
        undecided.add(str(place[0]))
        if reference.name not in ("args", UNDO_RESULT):
            raise InvalidInput(f"{reference}: {unknown('name', reference.name, ['args', UNDO_RESULT])}")
        if reference.name == "args" and reference.path and reference.path[0] not in parameters:
            raise InvalidInput(f"{reference}: {unknown('argument', str(reference.path[0]), parameters)}")
    problems = argument_problems(args, undoing.input_schema, ("args",), undecided=frozenset(undecided))
    if problems:
        raise InvalidInput(problems)


def _match_names(undoing: ListedTool, arguments: dict[str, Any], result: Any) -> dict[str, Any]:
    """Fill each parameter from the call's argument or the result's field of the same name."""
    from_result = {UNDO_RESULT: result}
    if isinstance(result, dict):
        from_result.update(result)
    given = {}
    for name in undoing.input_schema.get("properties", {}):
        values = [source[name] for source in (arguments, from_result) if name in source]
        if not values:
            continue
        # A call may take the id of one thing and return that of another. A guess could undo the wrong one.
        if values[0] != values[-1]:
            raise InvalidInput(f"the call's arguments and its result differ in {name!r}; {_REMEDY}")
        given[name] = values[0]
    return given
