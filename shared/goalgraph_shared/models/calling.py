"""One model call: its permit, the one retry layer, fallbacks and its journal entry."""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import TypeAdapter
from pydantic_ai import exceptions as errors
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings

from goalgraph_shared import tracing
from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.outcome import TaskFailed, Value
from goalgraph_shared.contracts.work import Step
from goalgraph_shared.models.endpoint import Endpoint, endpoint
from goalgraph_shared.models.pacing import paced
from goalgraph_shared.prices import cost_usd
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.runtime.attempt import Attempt
from goalgraph_shared.text import describe_error

_RESPONSE = TypeAdapter(ModelResponse)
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


class _ModelFailed(Exception):
    """This model gave no usable answer. A fallback may."""

    def __init__(self, failed: TaskFailed) -> None:
        self.failed = failed


class _Refusal(_ModelFailed):
    """The provider turned the call down, so it cost nothing."""


def main_endpoint(attempt: Attempt) -> Endpoint:
    return endpoint(attempt.settings, attempt.assignment.role.model or attempt.settings.model)


async def call_model(attempt: Attempt, render: Render) -> ModelResponse:
    main = main_endpoint(attempt)
    index, recorded = attempt.next_step("model")
    if recorded is not None:
        return _RESPONSE.validate_python((await attempt.load(recorded.result))["response"])
    call, failures = _Call(attempt, index), []
    try:
        for name in (main.name, *main.fallbacks):
            try:
                return await call.make_with_retries(endpoint(attempt.settings, name), render)
            except _ModelFailed as error:
                failures.append(error.failed)
        raise next((each for each in failures if each.failure.fault == "passing"), failures[0])
    except BaseException:
        call.own_up()
        raise


class _Call:
    """One place in the journal. A try that got no answer may have been billed, so its cost carries over to the next."""

    def __init__(self, attempt: Attempt, index: int) -> None:
        self._attempt, self._index = attempt, index
        self._unanswered = Usage()

    async def make_with_retries(self, target: Endpoint, render: Render) -> ModelResponse:
        room, tries = 1.0, 0
        while True:
            prompt = render(target, room)
            try:
                async with target.turn(self._attempt):
                    return await self._make(target, prompt)
            except _Refusal as refusal:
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

    def own_up(self) -> None:
        """No step was recorded. The reservation is charged in full unless every try was refused."""
        unspent = self._attempt.unspent
        unspent[:] = [each for each in unspent if each != self._index]
        if not self._unanswered.model_calls:
            unspent.append(self._index)

    async def _make(self, target: Endpoint, prompt: Prompt) -> ModelResponse:
        attempt, earlier = self._attempt, self._unanswered
        most_usd = cost_usd(attempt.settings, target.name, prompt.size_bytes, prompt.output_tokens)
        most = Usage(tokens=prompt.size_bytes + prompt.output_tokens, model_calls=1, cost_usd=most_usd or 0)
        await attempt.begin(self._index, earlier.plus(most), unpriced_model=target.name if most_usd is None else None)
        async with paced(attempt, self._index, target.name, most.tokens) as share:
            self._unanswered, started = earlier.plus(most), time.monotonic()
            try:
                with tracing.model_span(target.model.system, target.name, prompt.output_tokens) as span:
                    response = await _request(target, prompt)
                    used = response.usage
                    tracing.note_usage(span, response.model_name, used.input_tokens, used.output_tokens)
            except _Refusal:
                self._unanswered = earlier
                raise
            share.tokens = used.total_tokens or share.tokens
        usage = None
        if used.input_tokens or used.output_tokens:
            spent_usd = cost_usd(attempt.settings, target.name, used.input_tokens, used.output_tokens)
            usage = earlier.plus(
                Usage(tokens=used.input_tokens + used.output_tokens, model_calls=1, cost_usd=spent_usd or 0)
            )
        result, seconds = await _store(attempt, response), time.monotonic() - started
        await attempt.record(
            Step(index=self._index, kind="model", name=target.name, result=result, usage=usage, seconds=seconds)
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


async def _request(target: Endpoint, prompt: Prompt) -> ModelResponse:
    options = ModelSettings(max_tokens=prompt.output_tokens)
    if target.is_constrained:
        options["temperature"] = 0.0
    try:
        async with asyncio.timeout(target.timeout_seconds):
            with target.clients.lend() as model:
                return await model_request(
                    model, prompt.messages, model_settings=options, model_request_parameters=prompt.parameters
                )
    except (TimeoutError, errors.ModelTimeoutError):
        message = f"the model {target.name!r} did not answer within {target.timeout_seconds:g} s"
        raise _ModelFailed(TaskFailed("model_error", message, "passing")) from None
    except errors.ModelAPIError as error:
        raise _classify(target, error) from None
    except errors.UnexpectedModelBehavior as error:
        message = f"the model {target.name!r} sent an unusable reply: {describe_error(error)}"
        raise _ModelFailed(TaskFailed("model_error", message, "passing")) from None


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
