"""The agent that Temporal and DBOS run. It takes whole replies, which cost less than streams."""

import itertools
from collections.abc import Awaitable, Callable
from typing import Any

import httpx2
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

_POOLS = 32


class Pools(httpx2.AsyncBaseTransport):
    """One pool would hold the agents to 100 calls at once, and its cost grows with its size."""

    def __init__(self) -> None:
        self._pools = itertools.cycle([httpx2.AsyncHTTPTransport(verify=False) for _ in range(_POOLS)])

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        return await next(self._pools).handle_async_request(request)


async def calculate(expression: str) -> int:
    """Add numbers."""
    return sum(map(int, expression.split("+")))


def agent(url: str, durability: Any, tool: Callable[[str], Awaitable[int]] = calculate) -> Agent:
    client = httpx2.AsyncClient(transport=Pools(), timeout=600)
    model = OpenAIChatModel("bench", provider=OpenAIProvider(base_url=url, api_key="none", http_client=client))
    return Agent(model, name="analyst", instructions="You are an analyst.", tools=[tool], capabilities=[durability])
