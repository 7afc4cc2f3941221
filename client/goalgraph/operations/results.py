"""Python types as schemas, and results as instances of them."""

from collections.abc import Mapping
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from goalgraph.errors import GoalFailed
from goalgraph_shared.contracts.base import problem_from
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.jsondata import encode
from goalgraph_shared.problems import InvalidInput


def schema_of(given: Any) -> Any:
    """A type's JSON Schema. What is already JSON is left for the service to judge."""
    if given is None or isinstance(given, Mapping | str | int | float | list):
        return given
    try:
        return TypeAdapter(given).json_schema()
    except PydanticUserError:
        raise InvalidInput(f"{given!r} has no JSON Schema; give a type that Pydantic can read from JSON") from None


def with_schemas(data: Any) -> Any:
    """A submission, a plan or a task, with a schema for each type that stands as an `output_schema`."""
    if isinstance(data, list | tuple):
        return list(map(with_schemas, data))
    if not isinstance(data, Mapping):
        return data
    changes = {"output_schema": schema_of, "plan": with_schemas, "tasks": with_schemas}
    return {name: changes[name](value) if name in changes else value for name, value in data.items()}


def typed_result(goal: GoalView, result_type: Any) -> Any:
    if result_type is None or goal.state != "succeeded":
        return goal.result
    try:
        return TypeAdapter(result_type).validate_json(encode(goal.result))
    except ValidationError as error:
        problems = "; ".join(str(problem_from(each)) for each in error.errors())
        raise GoalFailed(goal, f"its result does not fit {error.title}: {problems}") from error
