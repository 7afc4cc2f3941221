"""`task`, `agent` and `wait`, each of which adds one task to the plan that is being written.

To a type checker they give the task's output. When the plan function runs, they give a placeholder for it.
"""

import inspect
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Literal, ParamSpec, Protocol, Unpack, overload

from typing_extensions import TypedDict, TypeVar

from goalgraph.authoring.drafts import Draft, current_body
from goalgraph.authoring.mistakes import mistake
from goalgraph.authoring.placeholders import Placeholder, require_in_scope, split_text, type_hints
from goalgraph.authoring.plan_functions import PlanFunction, arguments_by_name
from goalgraph.authoring.schemas import output_schema
from goalgraph.authoring.templates import Expression, as_constant, as_template
from goalgraph_shared.contracts.plan import Reasoning
from goalgraph_shared.problems import unknown
from goalgraph_shared.toolkit import DECLARATION, ToolContext, context_parameter, signature_of

Arguments = ParamSpec("Arguments")
Output = TypeVar("Output", default=Any)
Returned = TypeVar("Returned", covariant=True)


class CheckFields(TypedDict, total=False):
    expr: str
    command: str
    file: str
    called: str
    quotes: Literal[True]
    review: str


class StepFields(TypedDict, total=False):
    """The fields that any task may have, as docs/plans.md describes them."""

    id: str
    needs: Sequence[object]
    on_failure: Literal["fail", "continue"]
    approval: bool
    estimate_seconds: float


class PartFields(StepFields, total=False):
    tools: Sequence[str | Callable[..., Any]]
    reads: str | Sequence[str]
    writes: str | Sequence[str]
    checks: Sequence[CheckFields]


class TaskFields(PartFields, total=False):
    retries: int
    timeout_seconds: float


class AgentFields(TaskFields, total=False):
    reasoning: Reasoning


class _ToolWithContext(Protocol[Arguments, Returned]):
    def __call__(self, ctx: ToolContext, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned: ...


@dataclass
class Signal(Generic[Output]):
    """What a wait for a signal gives. The payload is None if the signal did not come in time."""

    received: bool
    payload: Output


@dataclass
class Moment:
    """What a wait for a time gives."""

    until: str


@overload
def task(tool: PlanFunction[Arguments, Output], /, **fields: Unpack[PartFields]) -> Callable[Arguments, Output]: ...
@overload
def task(
    tool: _ToolWithContext[Arguments, Coroutine[Any, Any, Output]], /, *, role: str, **fields: Unpack[TaskFields]
) -> Callable[Arguments, Output]: ...
@overload
def task(
    tool: _ToolWithContext[Arguments, Output], /, *, role: str, **fields: Unpack[TaskFields]
) -> Callable[Arguments, Output]: ...
@overload
def task(
    tool: Callable[Arguments, Coroutine[Any, Any, Output]], /, *, role: str, **fields: Unpack[TaskFields]
) -> Callable[Arguments, Output]: ...
@overload
def task(
    tool: Callable[Arguments, Output], /, *, role: str, **fields: Unpack[TaskFields]
) -> Callable[Arguments, Output]: ...
@overload
def task(
    tool: str, /, *, role: str, output: type[Output] = ..., **fields: Unpack[TaskFields]
) -> Callable[..., Output]: ...
@overload
def task(*, recipe: str, output: type[Output] = ..., **fields: Unpack[PartFields]) -> Callable[..., Output]: ...
def task(tool: Any = None, /, *, output: Any = Any, **fields: Any) -> Callable[..., Any]:
    """Return a function with the tool's parameters. Each call of it adds a task that makes that call, with no model.

    `tool` is a tool or its name. With a plan function, or with `recipe`, the call adds that plan as a part.
    """

    def add_task(*args: Any, **kwargs: Any) -> Placeholder:
        body = current_body("task()")
        if isinstance(tool, PlanFunction):
            return tool.add_as_part(new_draft(tool.name, fields, PartFields), args, kwargs)
        if tool is None and "recipe" in fields:
            draft = new_draft(fields["recipe"], fields, PartFields, "recipe")
        else:
            draft = new_draft(_tool_name(tool), {**fields, "tool": _tool_name(tool)}, TaskFields, "role", "tool")
        draft.fields["args"] = arguments_by_name(draft.name, _signature_of(tool), args, kwargs)
        if output is not Any:
            draft.fields["output_schema"] = output_schema(output)
            return body.add(draft, output)
        return body.add(draft, type_hints(tool).get("return", Any))

    return add_task


def _tool_name(tool: Any) -> str:
    if isinstance(tool, str):
        return tool
    if not callable(tool) or not hasattr(tool, DECLARATION):
        raise mistake(f"{getattr(tool, '__name__', tool)!r} is not a tool; give it @tool, or give a tool's name")
    return str(getattr(tool, DECLARATION).name)


def _signature_of(tool: Any) -> inspect.Signature:
    """Return the parameters that a plan fills. Those of a tool that is only named are checked by the service."""
    if not callable(tool):
        return inspect.Signature([inspect.Parameter("arguments_by_name", inspect.Parameter.VAR_KEYWORD)])
    context = context_parameter(tool)
    parameters = signature_of(tool).parameters.values()
    return inspect.Signature([parameter for parameter in parameters if parameter.name != context])


@overload
def agent(role: str, objective: str, **fields: Unpack[AgentFields]) -> str: ...
@overload
def agent(role: str, objective: str, *, output: type[Output], **fields: Unpack[AgentFields]) -> Output: ...
@overload
def agent(role: str, objective: str, *, output: object, **fields: Unpack[AgentFields]) -> Any: ...
def agent(role: str, objective: str, *, output: Any = str, **fields: Any) -> Any:
    """Add a task that a model does with the role's tools. `output` is a type or a JSON Schema."""
    body = current_body("agent()")
    draft = new_draft(role, fields, AgentFields)
    draft.fields |= {"role": as_constant(role), "objective": as_template(objective)}
    if output is not str:
        draft.fields["output_schema"] = output_schema(output)
    return body.add(draft, output)


@overload
def wait(seconds: float, **fields: Unpack[StepFields]) -> Moment: ...
@overload
def wait(*, until: datetime | str, **fields: Unpack[StepFields]) -> Moment: ...
@overload
def wait(
    *, signal: str, timeout_seconds: float = ..., output: type[Output] = ..., **fields: Unpack[StepFields]
) -> Signal[Output]: ...
def wait(seconds: float | None = None, *, output: Any = Any, **fields: Any) -> Any:
    """Add a task that waits for some seconds, until a moment, or for a signal whose payload has the type `output`."""
    body = current_body("wait()")
    given = {"seconds": seconds} | {name: fields.pop(name, None) for name in ("until", "signal", "timeout_seconds")}
    draft = new_draft("wait", fields, StepFields)
    draft.fields["wait"] = {name: as_template(value) for name, value in given.items() if value is not None}
    if output is not Any:
        draft.fields["output_schema"] = output_schema(output)
    if given["signal"] is None:
        return body.add(draft, Moment)
    return body.add(draft, Signal)


def new_draft(name: str, given: Mapping[str, Any], allowed: type, *also_allowed: str) -> Draft:
    """Start a task from the keyword arguments that the TypedDict `allowed` describes."""
    known = [*also_allowed, *allowed.__annotations__]
    draft = Draft(as_constant(name), {})
    for field, value in given.items():
        if field not in known:
            raise mistake(unknown("field", field, known))
        if field == "needs":
            draft.needs = _needed_tasks(value)
        elif field == "checks":
            draft.fields[field] = list(map(_check, value))
        elif field == "tools" and not isinstance(value, str):
            draft.fields[field] = as_constant(list(map(_tool_name, value)))
        else:
            draft.fields[field] = as_constant(value)
    return draft


def _needed_tasks(given: object) -> list[Placeholder]:
    if not isinstance(given, list | tuple):
        return _needed_tasks([given])
    for need in given:
        if not isinstance(need, Placeholder):
            raise mistake(f"`needs` takes what task(), agent() and the like have returned, and not {need!r:.80}")
        require_in_scope(need)
    return list(given)


def _check(check: Mapping[str, Any]) -> dict[str, Any]:
    written = {}
    for kind, value in check.items():
        if kind == "expr":
            written[kind] = Expression(split_text(value))
        elif kind in ("file", "review"):
            written[kind] = as_template(value)
        else:
            written[kind] = as_constant(value)
    return written
