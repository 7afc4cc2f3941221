"""A role's constraints on a tool's arguments."""

from dataclasses import replace
from typing import Any

from pydantic_core import to_jsonable_python

from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.plans.schemas import mismatches, schema_fault
from goalgraph_shared.problems import InvalidInput, Problem, unknown
from goalgraph_workers.function_tool import Tool


def constrained(tool: Tool, constraints: dict[str, JsonSchema]) -> Tool:
    """The tool as the role has it. Raises `InvalidInput` for a constraint that could not be enforced."""
    properties = tool.info.parameters.get("properties", {})
    for name, schema in constraints.items():
        if fault := _fault(schema) if name in properties else unknown("argument", name, properties):
            raise InvalidInput([Problem(("arguments", tool.info.name, name), fault)])

    def parse(args: dict[str, Any]) -> dict[str, Any]:
        # Checked as the tool will get them: with defaults, and after "900" has become 900.
        arguments = tool.parse(args)
        for name, schema in constraints.items():
            if name not in arguments:
                raise InvalidInput(f"refused: this role must give the argument {name!r}")
            if problems := mismatches(to_jsonable_python(arguments[name]), schema, (name,)):
                raise InvalidInput(f"refused: this role's limit on {'; '.join(map(str, problems))}")
        return arguments

    shown = {name: {**properties[name], **schema} for name, schema in constraints.items()}
    parameters = {**tool.info.parameters, "properties": {**properties, **shown}}
    return replace(tool, info=tool.info.model_copy(update={"parameters": parameters}), parse=parse)


def _fault(schema: JsonSchema) -> str | None:
    from jsonschema import Draft202012Validator

    # JSON Schema ignores a word that it does not know, so a misspelt `maximum` would allow anything.
    known = {*Draft202012Validator.VALIDATORS, "then", "else", "description", "$defs"} - {"format"}
    return next((unknown("keyword", word, known) for word in schema if word not in known), schema_fault(schema))
