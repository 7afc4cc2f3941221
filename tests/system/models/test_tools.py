"""What needs slow imports: libraries' values, and an agent that calls a tool."""

import asyncio
from functools import wraps

import numpy as np
import pandas as pd

from goalgraph import tool
from goalgraph.testing import ScriptedModel, call
from goalgraph_workers.tools.functions import function_tool
from goalgraph_workers.tools.results import as_json
from tests.unit.models.attempts import Agent


def test_numpy_values_become_json():
    days = np.array(["2027-01-05T09:00"], dtype="datetime64[ns]")
    values = [np.int64(1), np.float32(0.5), np.bool_(True), np.eye(2, dtype=int), days, {np.int64(7): np.str_("a")}]
    assert as_json(values, 9) == [1, 0.5, True, [[1, 0], [0, 1]], ["2027-01-05T09:00:00.000000000"], {"7": "a"}]


def test_a_data_frame_becomes_rows_and_keeps_an_index_that_says_something():
    frame = pd.DataFrame({"item": ["tea", "jam"], "cents": [250, None], "day": pd.to_datetime(["2027-01-05", None])})
    assert as_json(frame, 9) == [
        {"item": "tea", "cents": 250, "day": "2027-01-05T00:00:00"},
        {"item": "jam", "cents": None, "day": None},
    ]
    sums = frame.groupby("item")[["cents"]].sum()
    assert as_json([sums, sums["cents"], frame["item"], frame.columns], 9) == [
        [{"item": "jam", "cents": 0}, {"item": "tea", "cents": 250}],
        {"jam": 0, "tea": 250},
        ["tea", "jam"],
        ["item", "cents", "day"],
    ]


def test_an_async_tool_behind_a_plain_decorator_is_awaited():
    def logged(function):
        return wraps(function)(lambda *args, **options: function(*args, **options))

    @tool(effect="read")
    @logged
    async def price(item: str) -> int:
        await asyncio.sleep(0)
        return 250

    with ScriptedModel() as model:
        model.on_task("", call("price", item="tea"), lambda asked: asked.last)
        assert "250" in Agent(model.url, tools=[function_tool(price)]).run()
