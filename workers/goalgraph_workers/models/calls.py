"""One model call: its permit, the one retry layer, fallbacks and its journal entry."""

import asyncio
import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import TypeAdapter
from pydantic_ai import exceptions as errors
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings

from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.outcome import TaskFailed, Value
from goalgraph_shared.contracts.work import Step
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.process import tracing
from goalgraph_shared.settings.prices import cost_usd
from goalgraph_shared.text import describe_error
from goalgraph_workers.models.endpoints import Endpoint, endpoint
from goalgraph_workers.models.pacing import paced
from goalgraph_workers.runtime.attempt import Attempt, Permit

_RESPONSE = TypeAdapter(ModelResponse)
_ABOUT_STREAMING = re.compile(r"\bstream(ing|_options)?\b", re.IGNORECASE)
_LOOK_SECONDS = 0.03
_TRIES = 3
_FIRST_BACKOFF_SECONDS = 0.25
_MAX_WAIT_IN_SLOT_SECONDS = 5.0
_PASSING_STATUSES = frozenset({408, 409, 425, 429})


@dataclass(frozen=True)
class Prompt:
    messages: list[ModelMessage]
    parameters: ModelRequestParameters
    size_bytes: int
    """No tokenizer makes more tokens than there are bytes, so this bounds the input."""
    output_tokens: int


Render = Callable[[Endpoint, float], Prompt]
"""Makes the prompt for a model, to fit the given share of its context."""

Watch = Callable[[ModelResponse], None]
"""Is given the reply so far, again and again. An empty one takes back those before it."""


class _ModelFailed(Exception):
    """This model gave no usable answer. A fallback may."""

    def __init__(self, failed: TaskFailed) -> None:
        self.failed = failed


class _Refusal(_ModelFailed):
    """The provider turned the call down, so it cost nothing."""


def main_endpoint(attempt: Attempt) -> Endpoint:
    return endpoint(attempt.settings, attempt.assignment.role.model or attempt.settings.model)


async def call_model(attempt: Attempt, render: Render, watch: Watch) -> ModelResponse:
    main = main_endpoint(attempt)
    index, recorded = attempt.next_step("model")
    if recorded is not None:
        return _RESPONSE.validate_python((await attempt.load(recorded.result))["response"])
    permit, failures = attempt.permit(index), []
    for name in (main.name, *main.fallbacks):
        try:
            return await _call_with_retries(attempt, permit, endpoint(attempt.settings, name), render, watch)
        except _ModelFailed as error:
            failures.append(error.failed)
    raise next((each for each in failures if each.failure.fault == "passing"), failures[0])


async def _call_with_retries(
    attempt: Attempt, permit: Permit, target: Endpoint, render: Render, watch: Watch
) -> ModelResponse:
    room, tries = 1.0, 0
    while True:
        prompt = render(target, room)
        try:
            async with target.turn(attempt):
                return await _call(attempt, permit, target, prompt, watch)
        except _Refusal as refusal:
            permit.give_back()
            failure = refusal.failed.failure
            if failure.code == "context_too_long":
                # The configured context may be far too generous, so go by what was sent.
                room = min(room, prompt.size_bytes / 4 / target.context_tokens) / 2
                if render(target, room).size_bytes < prompt.size_bytes:
                    continue
            tries += 1
            wait = failure.retry_after_seconds or _FIRST_BACKOFF_SECONDS * 2**tries * random.uniform(0.5, 1)
            if failure.fault != "passing" or tries >= _TRIES or wait > _MAX_WAIT_IN_SLOT_SECONDS:
                raise
            await asyncio.sleep(wait)


async def _call(attempt: Attempt, permit: Permit, target: Endpoint, prompt: Prompt, watch: Watch) -> ModelResponse:
    most_usd = cost_usd(attempt.settings, target.name, prompt.size_bytes, prompt.output_tokens)
    most = Usage(tokens=prompt.size_bytes + prompt.output_tokens, model_calls=1, cost_usd=most_usd or 0)
    await permit.request(most, unpriced_model=target.name if most_usd is None else None)
    async with paced(attempt, target.name, most.tokens) as share:
        permit.start(most)
        started = time.monotonic()
        with tracing.model_span(target.model.system, target.name, prompt.output_tokens) as span:
            response = await _request(target, prompt, watch)
            used = response.usage
            tracing.note_usage(span, response.model_name, used.input_tokens, used.output_tokens)
        share.tokens = used.total_tokens or share.tokens
    usage = None
    if tokens := used.input_tokens + used.output_tokens:
        spent_usd = cost_usd(attempt.settings, target.name, used.input_tokens, used.output_tokens)
        usage = permit.total(Usage(tokens=tokens, model_calls=1, cost_usd=spent_usd or 0))
    result, seconds = await _store(attempt, response), time.monotonic() - started
    await attempt.record(
        Step(index=permit.index, kind="model", name=target.name, result=result, usage=usage, seconds=seconds)
    )
    return response


async def _store(attempt: Attempt, response: ModelResponse) -> Value:
    calls = [{"tool": part.tool_name, "args": part.args} for part in response.parts if isinstance(part, ToolCallPart)]
    try:
        return await attempt.store(
            {"text": response.text, "calls": calls, "response": _RESPONSE.dump_python(response, mode="json")}
        )
    except (InvalidInput, ValueError) as error:
        raise TaskFailed("invalid_output", f"the model's reply {describe_error(error)}", "execution") from None


async def _request(target: Endpoint, prompt: Prompt, watch: Watch) -> ModelResponse:
    options = ModelSettings(max_tokens=prompt.output_tokens)
    if target.is_constrained:
        options["temperature"] = 0.0
    try:
        async with asyncio.timeout(target.timeout_seconds):
            with target.clients.lend() as model:
                if target.can_stream:
                    try:
                        return await _stream(model, prompt, options, watch)
                    except errors.ModelHTTPError as error:
                        if error.in_stream or not _ABOUT_STREAMING.search(str(error.body)):
                            raise
                response = await model_request(
                    model, prompt.messages, model_settings=options, model_request_parameters=prompt.parameters
                )
                target.can_stream = False
                return response
    except (TimeoutError, errors.ModelTimeoutError):
        message = f"the model {target.name!r} did not answer within {target.timeout_seconds:g} s"
        raise _ModelFailed(TaskFailed("model_error", message, "passing")) from None
    except errors.ModelAPIError as error:
        raise _classify(target, error) from None
    except errors.UnexpectedModelBehavior as error:
        message = f"the model {target.name!r} sent an unusable reply: {describe_error(error)}"
        raise _ModelFailed(TaskFailed("model_error", message, "passing")) from None


async def _stream(model: Model, prompt: Prompt, options: ModelSettings, watch: Watch) -> ModelResponse:
    next_look: asyncio.TimerHandle | None = None

    def look() -> None:
        nonlocal next_look
        next_look = None
        watch(stream.get())

    try:
        async with model_request_stream(
            model, prompt.messages, model_settings=options, model_request_parameters=prompt.parameters
        ) as stream:
            async for _ in stream:
                # Not after every token, since each look reads the reply from its start.
                next_look = next_look or asyncio.get_running_loop().call_later(_LOOK_SECONDS, look)
        return stream.get()
    except BaseException:
        watch(ModelResponse([]))
        raise
    finally:
        if next_look is not None:
            next_look.cancel()


def _classify(target: Endpoint, error: errors.ModelAPIError) -> Exception:
    status = error.status_code if isinstance(error, errors.ModelHTTPError) else None
    model = f"the model {target.name!r}"
    if status in (401, 403) or isinstance(error, errors.ModelAuthenticationError):
        # The provider's own message may quote the key.
        message = f"{model} refused the API key; check GOALGRAPH_MODEL_API_KEY, or the provider's variable"
        return _Refusal(TaskFailed("model_key_refused", message, "final"))
    if isinstance(error, errors.ModelContextWindowExceededError):
        message = f"the task does not fit the context of {model}; split it, or give it smaller inputs"
        return _Refusal(TaskFailed("context_too_long", message, "plan"))
    if isinstance(error, errors.ModelConnectionError):
        message = f"cannot reach {model} at {target.model.base_url}; check the address, and that the server runs"
        failed = TaskFailed("model_unreachable", message, "passing")
        return _Refusal(failed) if getattr(error, "phase", None) in ("pool", "connect") else _ModelFailed(failed)
    message = f"{model} failed: {describe_error(error)}"
    if status is None:
        return _ModelFailed(TaskFailed("model_error", message, "passing"))
    passes = (status >= 500 or status in _PASSING_STATUSES) and not isinstance(error, errors.ModelQuotaExceededError)
    return _Refusal(
        TaskFailed("model_error", message, "passing" if passes else "final", retry_after_seconds=error.retry_after)
    )
