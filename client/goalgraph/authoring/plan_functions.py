"""`@plan`, and the plan that such a function yields."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import cached_property, update_wrapper
from typing import Any, Generic, ParamSpec, TypeVar, cast

from pydantic import ValidationError

from goalgraph.authoring.drafts import Body, Draft, WrittenTasks, current_body, running, write_body
from goalgraph.authoring.mistakes import Line, first_line_of, line_that_raised, mistake
from goalgraph.authoring.placeholders import Placeholder, Source, has_mark, running_scope, type_hints
from goalgraph.authoring.schemas import input_schema
from goalgraph.authoring.templates import as_constant, as_template
from goalgraph_shared.contracts.plan import JsonSchema, Plan
from goalgraph_shared.plans.references import Reference
from goalgraph_shared.plans.written_plan import WrittenPlan
from goalgraph_shared.problems import InvalidInput, Place, Problem

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_callers: ContextVar[tuple[object, ...]] = ContextVar("callers", default=())
"""The plan functions that are running, outermost first."""


class PlanFunction(WrittenPlan, Generic[Arguments, Result]):
    """A plan that is written as a function. It goes wherever a plan file does, and `print` shows it as YAML."""

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self.function = function
        self.name = function.__name__
        update_wrapper(self, function)

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        """Inside another plan function, add this plan as a part, and return what stands for its result."""
        if running_scope.get() is None:
            raise mistake(f"{self.name} is a plan; run it with client.submit(plan={self.name}, inputs={{...}})")
        return cast(Result, self.add_as_part(Draft(self.name, {}), args, kwargs))

    def __str__(self) -> str:
        from goalgraph_shared.plans.plan_file import dump_plan  # The YAML library is slow to import.

        return dump_plan(self.parse().to_data()).rstrip()

    @property
    def result_type(self) -> Any:
        """The function's return type, or None if it names none. A plan gives null where its task was skipped."""
        annotation = type_hints(self.function).get("return", Any)
        if annotation in (Any, type(None)):
            return None
        return annotation | None

    def add_as_part(self, draft: Draft, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Placeholder:
        body = current_body(f"{self.name}()")
        draft.fields["args"] = arguments_by_name(self.name, inspect.signature(self.function), args, kwargs)
        draft.part = self._written
        return body.add(draft, type_hints(self.function).get("return", Any))

    def parse(self) -> Plan:
        data = self._written.data
        try:
            return Plan.parse(data)
        except InvalidInput as error:
            raise self.locate(error.problems) from None

    def locate(self, problems: Sequence[Problem]) -> InvalidInput:
        messages = [self._line_of(problem.place).with_message(str(problem)) for problem in problems]
        return InvalidInput([Problem((), message) for message in messages])

    def _line_of(self, place: Place) -> Line:
        while place and place not in self._written.lines:
            place = place[:-1]
        return self._written.lines.get(place) or first_line_of(self.function)

    @cached_property
    def _written(self) -> WrittenTasks:
        """The function runs at the first need, and not at import, so it may use names that are defined after it."""
        if self in _callers.get():
            raise mistake(f"the plan {self.name} includes itself; to do something again, use repeat()")
        token = _callers.set((*_callers.get(), self))
        try:
            body = self._run()
        finally:
            _callers.reset(token)
        written = write_body(body, _as_input)
        written.data |= {"description": inspect.getdoc(self.function), "inputs": self._inputs()}
        return written

    def _run(self) -> Body:
        body = Body(f"the plan {self.name}")
        types = type_hints(self.function)
        names = inspect.signature(self.function).parameters
        inputs = {name: Placeholder(Source(name, body), types.get(name, Any)) for name in names}
        try:
            run_body(body, cast(Callable[..., Any], self.function), **inputs)
        except ValidationError as error:
            if not has_mark(str(error)) and "placeholder" not in str(error):
                raise
            remedy = f"write {error.title}.model_construct(...), or use a dataclass or a dict"
            raise mistake(f"Pydantic cannot check a placeholder; {remedy}", line_that_raised(error)) from None
        return body

    def _inputs(self) -> dict[str, JsonSchema]:
        types = type_hints(self.function, include_extras=True)
        inputs = {}
        for name, parameter in inspect.signature(self.function).parameters.items():
            inputs[name] = input_schema(types.get(name, Any), first_line_of(self.function))
            if parameter.default is not parameter.empty:
                inputs[name]["default"] = as_constant(parameter.default)
        return inputs


def plan(function: Callable[Arguments, Result]) -> PlanFunction[Arguments, Result]:
    """Make a plan of a function. Its parameters are the plan's inputs, and what it returns is the plan's result.

    The function runs once, before any task does, with placeholders for all values that are not known yet.
    """
    line = first_line_of(function)
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise mistake("a plan function only states tasks, so it has nothing to wait for; make it a plain `def`", line)
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise mistake(f"a plan's inputs go by name, so `{parameter}` cannot be one; give each a name", line)
    return PlanFunction(function)


def run_body(body: Body, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
    with running(body):
        returned = function(*args, **kwargs)
        body.result = as_template(returned)
    if isinstance(returned, Placeholder):
        body.result_type = returned._annotation
    else:
        body.result_type = type(returned)
    if not body.drafts:
        raise mistake(f"{body.name} states no task; call task(), agent(), wait() or another plan in it")


def arguments_by_name(
    name: str, signature: inspect.Signature, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the arguments of a call of a tool or a plan, as templates."""
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        raise mistake(f"{name}({', '.join(signature.parameters)}): {error}") from None
    given = dict(bound.arguments)
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            given |= given.pop(parameter.name, {})
    return {parameter: as_template(value) for parameter, value in given.items()}


def _as_input(placeholder: Placeholder) -> Reference:
    return Reference("inputs", (placeholder._source.name, *placeholder._path))
