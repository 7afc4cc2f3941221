"""Tools as people have already written them."""

from __future__ import annotations

import asyncio
import sqlite3
import sys
from contextlib import closing
from datetime import date
from types import MappingProxyType, ModuleType
from typing import TYPE_CHECKING, Annotated

import pytest
from pydantic import BaseModel, Field

from goalgraph import InvalidInput, tool
from goalgraph_workers.tools.functions import declared_in, function_tool
from goalgraph_workers.tools.results import as_json

if TYPE_CHECKING:
    from decimal import Decimal


class Stay(BaseModel, strict=True):
    start: date
    nights: int


class Shop:
    def __init__(self, name):
        self.name = name

    @tool(effect="read")
    def greet(self, who: str) -> str:
        return f"{self.name} greets {who}"

    async def close(self, at: int) -> str:
        return f"{self.name} closes at {at}"


def module_of(**names):
    module = ModuleType("tools")
    vars(module).update(names)
    return module


def test_a_field_as_the_default_gives_bounds_and_the_real_default():
    @tool
    def refund(
        cents: int = Field(gt=0, le=5000),
        notes: list[str] = Field(default_factory=list),  # noqa: B008
        times: Annotated[int, Field(le=3)] = Field(1, description="How often"),
    ) -> Decimal: ...

    made = function_tool(refund)
    assert made.parse({"cents": 5}) == {"cents": 5, "notes": [], "times": 1}
    assert made.info.parameters["required"] == ["cents"] and made.info.returns is None
    for args, fault in [({"cents": 900_000}, "5000"), ({}, "required"), ({"cents": 1, "times": 4}, "3")]:
        with pytest.raises(InvalidInput, match=fault):
            made.parse(args)


def test_a_strict_model_is_given_as_json():
    @tool
    def book(stay: Stay) -> None: ...

    parse = function_tool(book).parse
    assert parse({"stay": {"start": "2027-01-05", "nights": 2}})["stay"].start == date(2027, 1, 5)
    with pytest.raises(InvalidInput, match="nights"):
        parse({"stay": {"start": "2027-01-05", "nights": "2"}})


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    cents: How much,\n        in cents.",
        ":param cents: How much, in cents.",
        "Parameters\n----------\ncents : int\n    How much, in cents.",
    ],
)
def test_what_a_docstring_says_of_an_argument_goes_to_its_schema(section):
    def refund(cents: int): ...

    refund.__doc__ = f"Refund an order.\n\nNever twice.\n\n{section}"
    info = function_tool(tool(refund)).info
    assert info.description == "Refund an order.\n\nNever twice."
    assert info.parameters["properties"]["cents"]["description"] == "How much, in cents."


def test_methods_of_an_object_are_tools():
    shop, other = Shop("Acme"), Shop("Birch")
    close, greet = map(function_tool, declared_in(module_of(Shop=Shop, shop=shop, close=tool(shop.close))))
    assert greet.function(**greet.parse({"who": "Ada"})) == "Acme greets Ada"
    assert asyncio.run(close.function(**close.parse({"at": "5"}))) == "Acme closes at 5"
    assert declared_in(module_of(shop=shop, other=other, greet=other.greet)) == [other.greet]


def test_rows_and_views_become_json():
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        assert as_json(database.execute("select 1 as a").fetchall(), 9) == [{"a": 1}]
    prices = {"tea": 2}
    views = [prices.keys(), prices.values(), prices.items(), MappingProxyType(prices)]
    assert as_json(views, 9) == [["tea"], [2], [["tea", 2]], prices]
    with pytest.raises(ValueError, match="object is not JSON"):
        as_json(object(), 9)


@pytest.mark.parametrize("first_line", ["from __future__ import annotations", ""])
def test_a_context_may_be_imported_for_type_checkers_alone(first_line):
    if not first_line and sys.version_info < (3, 14):
        pytest.skip("annotations are evaluated at once before Python 3.14")
    source = f"{first_line}\ndef find(context: ToolContext, order: str) -> Receipt: ..."
    names = {}
    exec(compile(source, "tools.py", "exec", dont_inherit=True), names)
    found = function_tool(tool(names["find"]))
    assert (found.context_parameter, list(found.info.parameters["properties"])) == ("context", ["order"])
