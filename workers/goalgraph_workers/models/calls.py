"""One question to a model: permits, the one retry layer, fallbacks, and a journal entry for each reply."""

import asyncio
import random
import time
from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai.messages import ModelResponse

from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.contracts.work import Step
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.process import tracing
from goalgraph_shared.settings.prices import cost_usd
from goalgraph_shared.text import describe_error
from goalgraph_workers.models import errors
from goalgraph_workers.models.context import Prompt, Room, was_truncated
from goalgraph_workers.models.endpoints import DEFAULT_OUTPUT_TOKENS, Endpoint, endpoint
from goalgraph_workers.models.errors import ModelFailed
from goalgraph_workers.models.outages import Breaker
from goalgraph_workers.models.pacing import paced
from goalgraph_workers.models.requests import Watch, request
from goalgraph_workers.runtime.attempt import Attempt, Permit

_RESPONSE = TypeAdapter(ModelResponse)
_TRIES = 3
_FIRST_BACKOFF_SECONDS = 0.25
_MAX_WAIT_IN_SLOT_SECONDS = 5.0

Render = Callable[[Endpoint, Room, int], Prompt]
"""Makes the prompt for a model, to fit its room beside a reply of so many tokens."""


def main_endpoint(attempt: Attempt) -> Endpoint:
    return endpoint(attempt.settings, attempt.assignment.role.model or attempt.settings.model)


class Question:
    """Every reply that is paid for is a step, also one that is passed over. A later attempt reads them all again."""

    _permit: Permit

    def __init__(self, attempt: Attempt, render: Render, watch: Watch, rooms: dict[str, Room]) -> None:
        self._attempt, self._render, self._watch, self._rooms = attempt, render, watch, rooms
        self._cut_at: dict[str, int] = {}
        """By model: the cap that its last reply ran into."""

    async def ask(self) -> ModelResponse:
        """The reply is whole, or else it ran into the highest cap, and its `finish_reason` is `length`."""
        attempt, main = self._attempt, main_endpoint(self._attempt)
        while recorded := self._next_step():
            entry = await attempt.load(recorded.result)
            if "response" in entry:
                return _RESPONSE.validate_python(entry["response"])
            if entry.get("overflowed"):
                raise TaskFailed("context_too_long", str(recorded.error))
            if entry.get("cut_at"):
                self._cut_at[recorded.name] = entry["cut_at"]
        failures: list[ModelFailed] = []
        for name in (main.name, *main.table.fallbacks):
            try:
                return await self._ask(endpoint(attempt.settings, name))
            except ModelFailed as error:
                failures.append(error)
        failed = max(failures, key=lambda each: (each.failure.outage is not None, each.failure.fault == "passing"))
        if failed.failure.code == "context_too_long":
            # The conversation goes on with a shorter opening, so a later attempt must come the same way.
            await self._record(main, None, None, self._permit.at_stake, str(failed), overflowed=True)
        raise failed

    def _next_step(self) -> Step | None:
        index, recorded = self._attempt.next_step("model")
        self._permit = self._attempt.permit(index)
        return recorded

    async def _ask(self, target: Endpoint) -> ModelResponse:
        room = self._rooms.setdefault(target.name, Room(target.context_tokens))
        breaker, tries = Breaker(self._attempt, target), 0
        while True:
            await breaker.enter()
            caps = self._caps(target)
            prompt = self._render(target, room, caps[0])
            try:
                if (response := await self._try(target, room, prompt, caps, breaker)) is not None:
                    return response
            except ModelFailed as error:
                failure = error.failure
                if error.was_free:
                    self._permit.give_back()
                may_shrink = failure.code == "context_too_long" and room.shrink(prompt)
                if may_shrink and self._render(target, room, caps[0]).chars < prompt.chars:
                    continue
                if error.was_free and failure.fault != "passing" and target.name in self._cut_at:
                    raise errors.cut_off(target, self._cut_at[target.name], f"given more, {error}") from None
                tries += 1
                backoff = failure.retry_after_seconds or _FIRST_BACKOFF_SECONDS * 2**tries * random.uniform(0.5, 1)
                wait = max(backoff, await breaker.note_failure(error))
                is_worth_a_try = error.was_free and failure.fault == "passing" and not breaker.was_known_down
                if not is_worth_a_try or tries >= _TRIES or wait > _MAX_WAIT_IN_SLOT_SECONDS:
                    raise
                await asyncio.sleep(wait)

    def _caps(self, target: Endpoint) -> list[int]:
        """The cap that we want for the reply, and then those that will do if the budget is small."""
        if cut_at := self._cut_at.get(target.name):
            caps = [4 * cut_at, 2 * cut_at]
        elif target.table.max_output_tokens:
            caps = [target.table.max_output_tokens]
        else:
            factors = (4, 2, 1) if target.reasons(self._attempt.assignment.role) else (1,)
            caps = [min(DEFAULT_OUTPUT_TOKENS * each, target.context_tokens // 4) for each in factors]
        return list(dict.fromkeys(min(each, target.max_output_tokens) for each in caps))

    async def _try(
        self, target: Endpoint, room: Room, prompt: Prompt, caps: list[int], breaker: Breaker
    ) -> ModelResponse | None:
        """None if the reply was cut off, and there is more room to give."""
        async with target.turn(self._attempt):
            cap, most = await self._reserve(target, prompt, caps)
            response, seconds = await self._send(target, prompt, cap, most, breaker)
        used, usage = response.usage, None
        if used.total_tokens:
            counts = (used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens)
            usage = self._permit.total(self._usage(target, *counts))
        fault: ModelFailed | None
        if target.url and was_truncated(prompt, used, room):
            fault = errors.truncated(target, used.input_tokens)
        else:
            room.learn(prompt, used.input_tokens)
            fault = errors.fault_of(target, response, cap)
        is_cut = isinstance(fault, errors.CutOff)
        if fault is None or (is_cut and cap >= target.max_output_tokens):
            response.finish_reason = "length" if is_cut else response.finish_reason
            await self._record(target, prompt, response, usage, str(fault) if fault else None, seconds, is_final=True)
            return response
        self._watch(ModelResponse([]))
        await self._record(target, prompt, response, usage, str(fault), seconds, cut_at=cap if is_cut else None)
        self._next_step()
        if not is_cut:
            raise fault
        self._cut_at[target.name] = cap
        return None

    async def _reserve(self, target: Endpoint, prompt: Prompt, caps: list[int]) -> tuple[int, Usage]:
        for cap in caps:
            # Writing to a cache costs more than plain input.
            most = self._usage(target, prompt.most_tokens, cap, 0, prompt.most_tokens * target.table.cache)
            unpriced = target.name if most.unpriced_calls else None
            reply = await self._permit.request(most, unpriced_model=unpriced, can_do_with_less=cap > caps[-1])
            if reply.verdict != "declined":
                break
        return cap, most

    async def _send(
        self, target: Endpoint, prompt: Prompt, cap: int, most: Usage, breaker: Breaker
    ) -> tuple[ModelResponse, float]:
        async with paced(self._attempt, target.name, most.tokens) as share:
            self._permit.start(most)
            started, role = time.monotonic(), self._attempt.assignment.role
            with tracing.model_span(target.model.system, target.name, cap) as span:
                response = await request(target, role, prompt, cap, self._watch, breaker.note_answer)
                used = response.usage
                tracing.note_usage(span, response.model_name, used.input_tokens, used.output_tokens)
            share.tokens = used.total_tokens or share.tokens
        return response, time.monotonic() - started

    def _usage(self, target: Endpoint, read: int, written: int, cache_reads: int, cache_writes: int) -> Usage:
        usd = cost_usd(self._attempt.settings, target.name, read, written, cache_reads, cache_writes)
        return Usage(tokens=read + written, model_calls=1, cost_usd=usd or 0, unpriced_calls=int(usd is None))

    async def _record(
        self,
        target: Endpoint,
        prompt: Prompt | None,
        reply: ModelResponse | None,
        usage: Usage | None,
        error: str | None,
        seconds: float = 0.0,
        is_final: bool = False,
        **entry: Any,
    ) -> None:
        attempt, reply = self._attempt, reply or ModelResponse([])
        step = Step(index=self._permit.index, kind="model", name=target.name, error=error, usage=usage, seconds=seconds)
        calls = [{"tool": part.tool_name, "args": part.args} for part in reply.tool_calls]
        try:
            entry |= {"response": _RESPONSE.dump_python(reply, mode="json")} if is_final else {}
            step.result = await attempt.store({"text": reply.text, "calls": calls, **entry})
        except (InvalidInput, ValueError) as cause:
            raise TaskFailed("invalid_output", f"the model's reply {describe_error(cause)}", "execution") from None
        if prompt is not None:
            step.told = await attempt.store(prompt.told.model_dump(exclude_defaults=True))
        await attempt.record(step)
