"""References to fields of a tool's result, held against its return type."""

from typing import Any

import pytest
from pydantic import BaseModel

from goalgraph import InvalidInput
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.roles import Catalogue, Role, ToolInfo
from goalgraph_shared.plans.validation import validate_plan
from goalgraph_workers.tools.signatures import result_schema


class Line(BaseModel):
    sku: str


class Loose(BaseModel, extra="allow"):
    sku: str


class Order(BaseModel):
    id: str
    lines: list[Line]
    parent: "Order | None" = None
    by_shop: dict[str, Line]
    pair: tuple[Line, int]


def validate(returns, template, *, first=None, second=None):
    schemas = {"find": result_schema(validate, returns), "use": None}
    tools = {
        name: ToolInfo(name=name, description="", parameters={}, returns=schema, effect="pure", definition=name)
        for name, schema in schemas.items()
    }
    tasks = [
        {"id": "a", "role": "r", "tool": "find", **(first or {})},
        {"id": "b", "role": "r", "tool": "use", "args": {"value": template}, **(second or {})},
    ]
    catalogue = Catalogue({"r": Role(tools=list(tools))}, {"r": tools})
    validate_plan(Plan(tasks=tasks), catalogue, inputs=["names"])


@pytest.mark.parametrize(
    ("returns", "template"),
    [
        (Order, "${a.id} ${a.lines[3].sku} ${a.parent.parent.id} ${a.by_shop.leeds.sku} ${a.pair[0].sku}"),
        (Order | Line | None, "${a.sku} ${a.id}"),
        (Line | dict, "${a.other[0].x}"),
        (Loose, "${a.other}"),
        (dict[str, Any], "${a.x.y[0]}"),
        (list, "${a[0].x}"),
        (Any, "${a.x}"),
    ],
)
def test_a_path_that_the_type_may_have_passes(returns, template):
    validate(returns, template)


@pytest.mark.parametrize(
    ("returns", "template", "message"),
    [
        (Order, "for ${a.line}", r"args.value: \${a.line}: in what find returns.*did you mean 'lines'"),
        (Order, "${a.parent.lines[0].name}", "unknown field 'name'"),
        (Order, "${a.by_shop.leeds.name}", "unknown field 'name'"),
        (Order, "${a.pair[2]}", "no element 2"),
        (Order, "${a.lines.sku}", r"take an element first, as in \[0\].sku"),
        (Order | Line | None, "${a.name}", "unknown field 'name'"),
        (Order, "${a[0]}", "no list"),
        (str, "${a.id}", "no field 'id'"),
    ],
)
def test_a_path_that_the_type_lacks_is_refused(returns, template, message):
    with pytest.raises(InvalidInput, match=message):
        validate(returns, template)


def test_items_and_fan_outs_have_the_shape_of_their_elements():
    over_lines = {"for_each": "${a.lines}"}
    fan_out = {"for_each": "${inputs.names}"}
    validate(Order, "${item.sku}", second=over_lines)
    validate(Order, "${a[0].id} ${item.lines[0].sku}", first=fan_out, second={"for_each": "${a}"})
    with pytest.raises(InvalidInput, match=r"\${item.id}.*unknown field 'id'"):
        validate(Order, "${item.id}", second=over_lines)
    with pytest.raises(InvalidInput, match="there is a list"):
        validate(Order, "${a.id}", first=fan_out)
