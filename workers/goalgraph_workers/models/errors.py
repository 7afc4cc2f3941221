"""Why a model gave nothing to act on, in its server's own words, and what that means for the task."""

import os
import re
from http import HTTPStatus
from typing import Any

from pydantic_ai import exceptions
from pydantic_ai.messages import ModelResponse

from goalgraph_shared.contracts.outcome import Fault, Outage, ReasonCode, TaskFailed
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.settings.prices import is_local
from goalgraph_shared.text import printable, shorten
from goalgraph_workers.models.endpoints import Endpoint

_MAX_MESSAGE_CHARS = 1_000
_PASSING_STATUSES = frozenset({408, 409, 425, 429})
_MODEL_WIDE_STATUSES = frozenset({429, 502, 503, 529})
# Compatible servers pass on their models' own words for why a reply ended, which Pydantic AI does not know.
_WHOLE_REASONS = frozenset(
    {"stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "tool_use", "tool_call"}
)
_LENGTH_REASONS = frozenset({"model_length", "max_tokens", "max_output_tokens"})
_BROKEN_REASONS = frozenset({"error", "abort", "other", "network_error", "insufficient_system_resource"})
"""A gateway may report one of these beside a `stop` of its own."""
_CREDENTIAL_VARIABLE = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_KEY_PATTERN = re.compile(r"\b(sk-|gsk_|xai-|hf_|AIza)[\w*-]+")
# llama.cpp, Anthropic, Bedrock, Gemini, vLLM and LM Studio report an overflow in these words, even through a gateway.
_OVERFLOW = re.compile(
    r"exceed_context_size|exceeds? the available context|(prompt|input) is too long|input token count"
    r"|ContextWindowExceeded|(maximum|model's) (context|model) length|exceeds? (the )?context (limit|length|window)"
    r"|context length of only",
    re.IGNORECASE,
)


class ModelFailed(TaskFailed):
    """This model gave no usable answer. A fallback may."""

    was_free = False
    """The server turned the call down, so it cost nothing."""
    affects_all_calls = False
    """Any other call of the model would now fail too."""


class CutOff(ModelFailed):
    """The reply ran into its cap."""


def _failed(target: Endpoint, code: ReasonCode, what: str, fault: Fault, *, was_free: bool = False) -> ModelFailed:
    failed = ModelFailed(code, f"the model {target.name!r} {what}", fault)
    failed.was_free = was_free
    return failed


def _server_message(target: Endpoint, body: Any) -> str:
    """Return the message in an error's body as one short line, without any key that it quotes."""
    message = _innermost_message(body)
    text = as_text(message) if isinstance(message, str | dict | list) else str(message)
    line = " ".join(_hide_keys(target, text).split())
    return shorten(printable(line), _MAX_MESSAGE_CHARS)


def _innermost_message(body: Any) -> Any:
    """Unwrap `error` and `message`. A level with `metadata` stays whole, since a gateway puts the real cause there."""
    while isinstance(body, dict) and not body.get("metadata"):
        inner = body.get("error") or body.get("message")
        if not inner:
            break
        body = inner
    return body


def _hide_keys(target: Endpoint, text: str) -> str:
    keys = [value for name, value in os.environ.items() if _CREDENTIAL_VARIABLE.search(name) and len(value) >= 8]
    if target.key:
        keys.insert(0, target.key)
    for key in sorted(keys, key=len, reverse=True):
        text = re.sub(rf"(?<![a-zA-Z0-9]){re.escape(key)}(?![a-zA-Z0-9])", "[key]", text)
    return _KEY_PATTERN.sub("[key]", text)


def outage_of(target: Endpoint) -> Outage | None:
    """Say how long tasks wait for this model when it is down, or return None if they do not wait for it."""
    seconds = target.table.outage_seconds
    if not seconds or is_local(target.name):
        return None
    return Outage(model=target.name, patience_seconds=seconds)


def classify(target: Endpoint, error: Exception) -> ModelFailed:
    """Turn the exception of a model call into the failure that the task sees."""
    status = None
    if isinstance(error, exceptions.ModelHTTPError):
        status = error.status_code
    else:
        failed = _network_failure(target, error)
        if failed is not None:
            return failed
    words = _server_message(target, getattr(error, "body", None) or error)
    if _is_context_overflow(error, status):
        what = f"has too small a context for the task ({words}); split the task, or give it smaller inputs"
        return _failed(target, "context_too_long", what, "plan", was_free=True)
    if status == 403:
        what = f"may not be used ({words}); check the key, and what your account and region have access to"
        return _failed(target, "model_error", what, "final", was_free=True)
    if isinstance(error, exceptions.ModelAuthenticationError):
        what = f"refused the API key ({words}); check GOALGRAPH_MODEL_API_KEY, or the provider's variable"
        return _failed(target, "model_key_refused", what, "final", was_free=True)
    if isinstance(error, exceptions.ContentFilterError):
        return _failed(target, "model_error", f"declined to answer: {words}", "final")
    if isinstance(error, exceptions.ModelHTTPError):
        return _status_failure(target, error, words)
    if isinstance(error, exceptions.UserError | exceptions.ModelRequestRejectedError):
        return _failed(target, "model_error", f"cannot take this request: {words}", "final", was_free=True)
    return _failed(target, "model_error", f"sent an unusable reply: {words}", "passing")


def _network_failure(target: Endpoint, error: Exception) -> ModelFailed | None:
    """Return the failure for a timeout or a broken connection, and None for any other error."""
    was_sent = getattr(error, "phase", None) not in ("pool", "connect")
    if was_sent and isinstance(error, TimeoutError | exceptions.ModelTimeoutError):
        what = f"did not answer within {target.table.timeout_seconds:g} s; raise its timeout_seconds if it needs to"
        return _failed(target, "model_error", what, "passing")
    if not isinstance(error, exceptions.ModelConnectionError):
        return None
    message = f"cannot reach the model {target.name!r} at {target.address}; check the address, and that the server runs"
    failed = ModelFailed("model_unreachable", message, "passing")
    if not was_sent:
        failed.was_free = True
        failed.affects_all_calls = True
    return failed


def _is_context_overflow(error: Exception, status: int | None) -> bool:
    if isinstance(error, exceptions.ModelContextWindowExceededError):
        return True
    # A limit on tokens a minute can be worded much like an overflow.
    if status == 429:
        return False
    return _OVERFLOW.search(str(getattr(error, "body", None))) is not None


def _status_failure(target: Endpoint, error: exceptions.ModelHTTPError, words: str) -> ModelFailed:
    fault: Fault = "passing" if _is_passing(error) else "final"
    failed = _failed(target, "model_error", f"failed with {error.status_code}: {words}", fault, was_free=True)
    failed.failure.retry_after_seconds = error.retry_after
    if fault == "passing" and _is_outage(target, error):
        failed.failure.outage = outage_of(target)
        failed.affects_all_calls = error.status_code in _MODEL_WIDE_STATUSES
    return failed


def _is_passing(error: exceptions.ModelHTTPError) -> bool:
    if isinstance(error, exceptions.ModelQuotaExceededError) or error.status_code == HTTPStatus.NOT_IMPLEMENTED:
        return False
    return error.status_code in _PASSING_STATUSES or error.status_code >= 500


def _is_outage(target: Endpoint, error: exceptions.ModelHTTPError) -> bool:
    if error.status_code != 429:
        return error.status_code >= 500
    # A 429 inside a compatible server's reply comes from some model behind that server, and may never end.
    return not (error.in_stream and target.url)


def fault_of(target: Endpoint, response: ModelResponse, cap: int) -> ModelFailed | None:
    """Say why a reply must not be acted on, though it came without an error."""
    details = response.provider_details or {}
    reason = details.get("refusal") or details.get("block_reason") or details.get("finish_reason")
    if response.finish_reason == "content_filter":
        return _failed(target, "model_error", f"declined to answer: {_server_message(target, reason)}", "final")
    if _ran_into_cap(target, response, cap):
        return cut_off(target, cap)
    if _is_whole(response):
        return None
    if reason:
        return _failed(target, "model_error", f"broke off its reply: {_server_message(target, reason)}", "passing")
    what = (
        "broke off its reply, which ended with no finish reason; if its server never streams one, "
        f'set stream = false under [models."{target.name}"]'
    )
    return _failed(target, "model_error", what, "passing")


def _is_whole(response: ModelResponse) -> bool:
    """Half an answer looks like a whole one, so only a reason that is known to mean "whole" will do."""
    reason = _servers_reason(response)
    if response.state != "complete" or reason in _BROKEN_REASONS:
        return False
    return response.finish_reason in ("stop", "tool_call") or reason in _WHOLE_REASONS


def _servers_reason(response: ModelResponse) -> str:
    details = response.provider_details or {}
    return str(details.get("finish_reason", "")).lower()


def _ran_into_cap(target: Endpoint, response: ModelResponse, cap: int) -> bool:
    if response.finish_reason == "length" or _servers_reason(response) in _LENGTH_REASONS:
        return True
    # Some compatible servers close the JSON of a call that was cut off, and then say that it is whole.
    return bool(target.url and response.tool_calls) and response.usage.output_tokens == cap


def cut_off(target: Endpoint, cap: int, then: str | None = None) -> CutOff:
    """Make the failure for a reply that was cut off. `then` tells what happened when we tried to mend that."""
    message = (
        f"the reply of the model {target.name!r} was cut off at {cap:,} tokens, reasoning included; ask for less, "
        f'or raise max_output_tokens under [models."{target.name}"]'
    )
    if then:
        message += f" ({then})"
    return CutOff("model_error", message, "plan")


def truncated(target: Endpoint, read_tokens: int) -> ModelFailed:
    what = (
        f"read only {read_tokens:,} tokens of a longer prompt; start Ollama with a larger OLLAMA_CONTEXT_LENGTH, "
        f'and set context_tokens under [models."{target.name}"] to match'
    )
    return _failed(target, "context_too_long", what, "plan")
