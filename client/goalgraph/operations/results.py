"""Python types as schemas, and results as instances of them."""

from collections.abc import Mapping
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from goalgraph.errors import GoalFailed
from goalgraph_shared.contracts.base import problem_from
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.jsondata import encode
from goalgraph_shared.plans.written_plan import WrittenPlan
from goalgraph_shared.problems import InvalidInput


def schema_of(given: Any) -> Any:
    """Return a type's JSON Schema. What is already JSON is left for the service to judge."""
    if given is None or isinstance(given, Mapping | str | int | float | list):
        return given
    try:
        return TypeAdapter(given).json_schema()
    except PydanticUserError:
        raise InvalidInput(f"{given!r} has no JSON Schema; give a type that Pydantic can read from JSON") from None


def with_schemas(data: Any) -> Any:
    """Return a submission, a plan or a task with a schema for each type that stands as an `output_schema`."""
    if isinstance(data, WrittenPlan):
        return data.parse().to_data()
    if isinstance(data, list | tuple):
        return list(map(with_schemas, data))
    if not isinstance(data, Mapping):
        return data
    converted = dict(data)
    if "output_schema" in data:
        converted["output_schema"] = schema_of(data["output_schema"])
    if isinstance(data.get("inputs"), Mapping):
        converted["inputs"] = {name: _as_json(value) for name, value in data["inputs"].items()}
    for name in ("plan", "tasks"):
        if name in data:
            converted[name] = with_schemas(data[name])
    return converted


def _as_json(value: Any) -> Any:
    """An input may be an instance of the type that its plan function names. What JSON cannot hold is refused later."""
    try:
        return to_jsonable_python(value)
    except ValueError:
        return value


def typed_result(goal: GoalView, result_type: Any) -> Any:
    if result_type is None or goal.state != "succeeded":
        return goal.result
    try:
        return TypeAdapter(result_type).validate_json(encode(goal.result))
    except ValidationError as error:
        problems = "; ".join(str(problem_from(each)) for each in error.errors())
        raise GoalFailed(goal, f"its result does not fit {error.title}: {problems}") from error
