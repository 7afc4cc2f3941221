"""`when`, `each` and `repeat`, which stand in a plan for Python's `if`, `for` and `while`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import GenericAlias
from typing import Any, TypeVar, Unpack, overload

from goalgraph.authoring.drafts import Body, Draft, current_body, running
from goalgraph.authoring.mistakes import mistake
from goalgraph.authoring.placeholders import Placeholder, Source, as_condition, element_type
from goalgraph.authoring.plan_functions import run_body
from goalgraph.authoring.steps import StepFields, new_draft
from goalgraph.authoring.templates import Expression, as_constant, as_expression, as_template
from goalgraph_shared.contracts.plan import PREVIOUS

Item = TypeVar("Item")
Output = TypeVar("Output")


class EachFields(StepFields, total=False):
    max_failures: int


@contextmanager
def when(condition: object) -> Iterator[None]:
    """Skip the tasks of the `with` block unless the condition holds: a comparison, a value, or CEL as text."""
    body = current_body("when()")
    body.conditions.append(as_expression(as_condition(condition)))
    try:
        yield
    finally:
        body.conditions.pop()


def each(items: Sequence[Item], body: Callable[[Item], Output], /, **fields: Unpack[EachFields]) -> list[Output]:
    """Run the body's tasks for each item, side by side, and give the list of its results."""
    outer = current_body("each()")
    if not isinstance(items, Placeholder):
        if fields:
            raise mistake(f"this list is known already, so each() takes no {next(iter(fields))!r}; make it an input")
        return [body(item) for item in items]
    group = new_draft("each", fields, EachFields)
    group.fields["for_each"] = as_template(items)
    inner = Body("the body of each()", parent=outer)
    item = Source("item", inner)
    run_body(inner, body, Placeholder(item, element_type(items._annotation)))
    group.variables[item] = "item"
    draft = _with_body(group, inner, body, clashing=("for_each",))
    return outer.add(draft, GenericAlias(list, inner.result_type))


@overload
def repeat(
    start: Output,
    body: Callable[[Output], Output],
    /,
    *,
    max: int,
    until: Callable[[Output], object] | str | None = None,
    **fields: Unpack[StepFields],
) -> Output: ...
@overload
def repeat(
    body: Callable[[Any], Output],
    /,
    *,
    max: int,
    start: object = None,
    until: Callable[[Output], object] | str | None = None,
    **fields: Unpack[StepFields],
) -> Output: ...
def repeat(*args: Any, max: int | None = None, start: Any = None, until: Any = None, **fields: Any) -> Any:
    """Run the body's tasks turn after turn, and give its last result.

    The body gets `start`, and from then on its own result of the turn before. `until` makes a condition of a turn's
    result. The loop fails if that does not hold after `max` turns, and without `until` it runs them all.
    """
    outer = current_body("repeat()")
    if len(args) not in (1, 2) or not callable(args[-1]) or isinstance(args[-1], Placeholder):
        raise mistake("write repeat(start, lambda previous: ..., until=lambda result: ..., max=5)")
    if max is None:
        raise mistake("repeat() needs `max`, so that the loop cannot run for ever; give the most turns, as in max=5")
    body = args[-1]
    if len(args) == 2:
        start = args[0]
    group = new_draft("repeat", fields, StepFields)
    group.fields["repeat"] = {"start": as_template(start), "max": as_constant(max)}
    inner = Body("the body of repeat()", parent=outer)
    previous = Source(PREVIOUS, inner, may_be_null=start is None)
    run_body(inner, body, Placeholder(previous))
    group.variables[previous] = PREVIOUS
    if until is not None:
        group.fields["repeat"]["until"] = _until(until, group, outer, inner.result_type)
    # A task's `on_failure` would speak of the whole loop, and no longer of one turn.
    draft = _with_body(group, inner, body, clashing=("for_each", "repeat", "on_failure"))
    return outer.add(draft, inner.result_type)


def _until(until: Any, group: Draft, outer: Body, result_type: Any) -> Expression:
    scope = Body("the `until` of repeat()", parent=outer)
    output = Source("output", scope)
    group.variables[output] = "output"
    with running(scope):
        if callable(until) and not isinstance(until, Placeholder):
            until = until(Placeholder(output, result_type))
        expression = as_expression(as_condition(until))
    if scope.drafts:
        raise mistake("`until` only looks at a turn's result; move its task into the body, and return what it gives")
    return expression


def _with_body(group: Draft, body: Body, function: Callable[..., Any], clashing: tuple[str, ...]) -> Draft:
    """Return the task that runs the body. That is the body's only task where it can be, and otherwise a part."""
    output, last = next(reversed(body.drafts.items()))
    name = getattr(function, "__name__", "<lambda>")
    is_only_task = len(body.drafts) == 1 and _is_whole_output(body.result, output)
    if is_only_task and last.fields.keys().isdisjoint(["when", *clashing, *group.fields]):
        last.fields |= group.fields
        last.needs += group.needs
        last.variables |= group.variables
        if name != "<lambda>":
            last.name = name
        return last
    group.name = f"{group.name}_{output.name}" if name == "<lambda>" else name
    group.part = body
    return group


def _is_whole_output(result: object, output: Source) -> bool:
    return isinstance(result, Placeholder) and result._source is output and not result._path
