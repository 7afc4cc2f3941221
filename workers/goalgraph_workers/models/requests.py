"""One request to a model's server, with the settings of its role and its table, in the form that the server takes."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, cast

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.messages import ModelMessage, ModelResponse, ThinkingPart
from pydantic_ai.models import Model
from pydantic_ai.profiles.anthropic import ANTHROPIC_THINKING_BUDGET_MAP
from pydantic_ai.settings import ModelSettings

from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.contracts.roles import CallOptions
from goalgraph_workers.models.context import Prompt
from goalgraph_workers.models.endpoints import Endpoint, Quirk
from goalgraph_workers.models.errors import classify

_LOOK_SECONDS = 0.03
_MIN_THINKING_TOKENS = 1_024
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_COMPLAINTS: dict[Quirk, re.Pattern[str]] = {
    "no_streaming": re.compile(r"\bstream(ing|_options)?\b", re.IGNORECASE),
    "max_completion_tokens": re.compile("max_completion_tokens"),
    "no_reasoning_back": re.compile(r"reasoning(?![_.]effort)", re.IGNORECASE),
}

Watch = Callable[[ModelResponse], None]
"""Is given the reply so far, again and again. An empty one takes back those before it."""


async def request(
    target: Endpoint,
    role: CallOptions,
    prompt: Prompt,
    cap: int,
    watch: Watch,
    on_answer: Callable[[], Awaitable[None]],
) -> ModelResponse:
    """Raises `ModelFailed`. `on_answer` is called as soon as the reply starts."""
    quirks = set(target.quirks)
    try:
        async with asyncio.timeout(target.table.timeout_seconds):
            with target.clients.lend() as model:
                while True:
                    options = _options(target, role, prompt, cap, quirks)
                    try:
                        response = await _exchange(model, prompt, options, quirks, watch, on_answer)
                    except exceptions.ModelHTTPError as error:
                        if not (wanted := _complaints(target, error) - quirks):
                            raise
                        quirks |= wanted
                    else:
                        target.quirks |= quirks  # Only what has worked is remembered.
                        return response
    except (TimeoutError, exceptions.AgentRunError, exceptions.UserError) as error:
        raise classify(target, error) from None


def _complaints(target: Endpoint, error: exceptions.ModelHTTPError) -> set[Quirk]:
    if error.in_stream or error.status_code == 429:
        return set()
    found = {quirk for quirk, words in _COMPLAINTS.items() if words.search(str(error.body))}
    return found if target.url else found & {"no_streaming"}


def _options(target: Endpoint, role: CallOptions, prompt: Prompt, cap: int, quirks: set[Quirk]) -> ModelSettings:
    table = target.table
    body, options = table.extra_body | role.extra_body, dict[str, Any]()
    if "max_completion_tokens" in quirks:
        body["max_completion_tokens"] = cap
    else:
        options["max_tokens"] = cap
    temperatures = (role.temperature, table.temperature, 0.0 if target.is_constrained else None)
    if (temperature := next((each for each in temperatures if each is not None), None)) is not None:
        options["temperature"] = temperature
    if (effort := role.reasoning_effort or table.reasoning_effort) and target.url:
        body.setdefault("reasoning_effort", effort)  # No profile says what such a server's model can do.
    elif effort and effort != "none" and target.model.profile.get("anthropic_supports_adaptive_thinking") is False:
        # Older models take a number of tokens, which must leave room for the answer.
        budget = max(_MIN_THINKING_TOKENS, min(ANTHROPIC_THINKING_BUDGET_MAP[effort], cap // 2))
        options |= {"thinking": effort, "anthropic_thinking": {"type": "enabled", "budget_tokens": budget}}
    elif effort:
        options["thinking"] = effort != "none" and effort
    if not target.url and table.cache:
        options["cache"] = {"messages": prompt.is_continued}
    if target.model.system in ("openai", "azure"):
        options["openai_store"] = False  # `extra_body` can say otherwise.
    if headers := table.headers | role.headers:
        options["extra_headers"] = {name: _VARIABLE.sub(_variable, value) for name, value in headers.items()}
    return cast(ModelSettings, options | ({"extra_body": body} if body else {}))


def _variable(match: re.Match[str]) -> str:
    if match[1] not in os.environ:
        message = f"a header for the model needs the variable {match[1]}; set it for the planner and the workers"
        raise TaskFailed("no_model", message, "final")
    return os.environ[match[1]]


async def _exchange(
    model: Model,
    prompt: Prompt,
    options: ModelSettings,
    quirks: set[Quirk],
    watch: Watch,
    on_answer: Callable[[], Awaitable[None]],
) -> ModelResponse:
    messages = list(map(_without_reasoning, prompt.messages)) if "no_reasoning_back" in quirks else prompt.messages
    if "no_streaming" in quirks:
        response = await model_request(
            model, messages, model_settings=options, model_request_parameters=prompt.parameters
        )
        await on_answer()
        return response
    next_look: asyncio.TimerHandle | None = None
    loop, not_before = asyncio.get_running_loop(), 0.0

    def look() -> None:
        nonlocal next_look, not_before
        next_look, not_before = None, loop.time() + _LOOK_SECONDS
        watch(stream.get())

    try:
        async with model_request_stream(
            model, messages, model_settings=options, model_request_parameters=prompt.parameters
        ) as stream:
            async for _ in stream:
                await on_answer()
                # Not after every token, since each look reads the reply from its start.
                next_look = next_look or loop.call_later(max(0.0, not_before - loop.time()), look)
        return stream.get()
    except BaseException:
        watch(ModelResponse([]))
        raise
    finally:
        if next_look is not None:
            next_look.cancel()


def _without_reasoning(message: ModelMessage) -> ModelMessage:
    if not isinstance(message, ModelResponse):
        return message
    return replace(message, parts=[part for part in message.parts if not isinstance(part, ThinkingPart)])
