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
from goalgraph_workers.models.chat_chunks import mend_stream
from goalgraph_workers.models.context import Prompt
from goalgraph_workers.models.endpoints import Endpoint, Quirk
from goalgraph_workers.models.errors import classify

_UPDATE_SECONDS = 0.03
_MIN_THINKING_TOKENS = 1_024
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_COMPLAINTS: dict[Quirk, re.Pattern[str]] = {
    "no_streaming": re.compile(r"\bstream(ing|_options)?\b", re.IGNORECASE),
    "max_completion_tokens": re.compile("max_completion_tokens"),
    "no_reasoning_back": re.compile(r"reasoning(?![_.]effort)", re.IGNORECASE),
}

Watch = Callable[[ModelResponse], None]
"""A watcher is given the reply so far, again and again. An empty one takes back those before it."""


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
                        wanted = _complaints(target, error) - quirks
                        if not wanted:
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
    if target.url:
        return found
    return found & {"no_streaming"}


def _options(target: Endpoint, role: CallOptions, prompt: Prompt, cap: int, quirks: set[Quirk]) -> ModelSettings:
    table = target.table
    body = table.extra_body | role.extra_body
    options: dict[str, Any] = {}
    if "max_completion_tokens" in quirks:
        body["max_completion_tokens"] = cap
    else:
        options["max_tokens"] = cap
    if role.temperature is not None:
        options["temperature"] = role.temperature
    elif target.temperature is not None:
        options["temperature"] = target.temperature
    effort = role.reasoning_effort or table.reasoning_effort
    if effort and target.url:
        body.setdefault("reasoning_effort", effort)  # Pydantic AI does not know what such a server's model can do.
    elif effort:
        options |= _thinking_options(target, effort, cap)
    if not target.url and table.cache:
        options["cache"] = {"messages": prompt.is_continued}
    if target.model.system in ("openai", "azure"):
        options["openai_store"] = False  # `extra_body` can say otherwise.
    if headers := table.headers | role.headers:
        options["extra_headers"] = {name: _VARIABLE.sub(_variable, value) for name, value in headers.items()}
    if body:
        options["extra_body"] = body
    return cast(ModelSettings, options)


def _thinking_options(target: Endpoint, effort: Any, cap: int) -> dict[str, Any]:
    if effort == "none":
        return {"thinking": False}
    if target.model.profile.get("anthropic_supports_adaptive_thinking") is False:
        # Older models take a number of tokens, which must leave room for the answer.
        budget = max(_MIN_THINKING_TOKENS, min(ANTHROPIC_THINKING_BUDGET_MAP[effort], cap // 2))
        return {"thinking": effort, "anthropic_thinking": {"type": "enabled", "budget_tokens": budget}}
    return {"thinking": effort}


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
    messages = prompt.messages
    if "no_reasoning_back" in quirks:
        messages = list(map(_without_reasoning, messages))
    if "no_streaming" in quirks:
        response = await model_request(
            model, messages, model_settings=options, model_request_parameters=prompt.parameters
        )
        await on_answer()
        return response
    next_update: asyncio.TimerHandle | None = None
    loop = asyncio.get_running_loop()
    not_before = 0.0

    def update() -> None:
        nonlocal next_update, not_before
        next_update = None
        not_before = loop.time() + _UPDATE_SECONDS
        watch(stream.get())

    try:
        async with model_request_stream(
            model, messages, model_settings=options, model_request_parameters=prompt.parameters
        ) as stream:
            mend_stream(stream)
            async for _ in stream:
                await on_answer()
                # The watcher is not called after every token, since it reads the reply from its start.
                if next_update is None:
                    next_update = loop.call_later(max(0.0, not_before - loop.time()), update)
        return stream.get()
    except BaseException:
        watch(ModelResponse([]))
        raise
    finally:
        if next_update is not None:
            next_update.cancel()


def _without_reasoning(message: ModelMessage) -> ModelMessage:
    if not isinstance(message, ModelResponse):
        return message
    return replace(message, parts=[part for part in message.parts if not isinstance(part, ThinkingPart)])
