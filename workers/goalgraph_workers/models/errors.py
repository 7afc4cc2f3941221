"""Why a model gave nothing to act on, in its server's own words, and what that means for the task."""

import os
import re
from typing import Any

from pydantic_ai import exceptions
from pydantic_ai.messages import ModelResponse

from goalgraph_shared.contracts.outcome import Fault, Outage, ReasonCode, TaskFailed
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.settings.prices import is_local
from goalgraph_shared.text import printable, shorten
from goalgraph_workers.models.endpoints import Endpoint

_MAX_WORDS_CHARS = 1_000
_PASSING_STATUSES = frozenset({408, 409, 425, 429})
_STATUSES_OF_ALL = frozenset({429, 502, 503, 529})
_CREDENTIAL = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_KEY = re.compile(r"\b(sk-|gsk_|xai-|hf_|AIza)[\w*-]+")
# Those of llama.cpp, Anthropic, Bedrock, Gemini, vLLM and LM Studio, which keep their words behind a gateway.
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
    is_for_all = False
    """Any other call of the model would now fail too."""


class CutOff(ModelFailed):
    """The reply ran into its cap."""


def _failed(target: Endpoint, code: ReasonCode, what: str, fault: Fault, *, was_free: bool = False) -> ModelFailed:
    failed = ModelFailed(code, f"the model {target.name!r} {what}", fault)
    failed.was_free = was_free
    return failed


def own_words(target: Endpoint, said: Any) -> str:
    """The message of an error's body. It may quote the key."""
    while isinstance(said, dict) and not said.get("metadata") and (inner := said.get("error") or said.get("message")):
        said = inner
    text = as_text(said) if isinstance(said, str | dict | list) else str(said)
    keys = [value for name, value in os.environ.items() if _CREDENTIAL.search(name) and len(value) >= 8]
    for key in sorted(filter(None, [target.key, *keys]), key=len, reverse=True):
        text = re.sub(rf"(?<![a-zA-Z0-9]){re.escape(key)}(?![a-zA-Z0-9])", "[key]", text)
    return shorten(printable(" ".join(_KEY.sub("[key]", text).split())), _MAX_WORDS_CHARS)


def outage_of(target: Endpoint) -> Outage | None:
    seconds = target.table.outage_seconds
    return Outage(model=target.name, patience_seconds=seconds) if seconds and not is_local(target.name) else None


def classify(target: Endpoint, error: Exception) -> ModelFailed:
    status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else None
    body = getattr(error, "body", None)
    words = own_words(target, body or error)
    was_sent = getattr(error, "phase", None) not in ("pool", "connect")
    if status is None and was_sent and isinstance(error, TimeoutError | exceptions.ModelTimeoutError):
        what = f"did not answer within {target.table.timeout_seconds:g} s; raise its timeout_seconds if it needs to"
        return _failed(target, "model_error", what, "passing")
    if status is None and isinstance(error, exceptions.ModelConnectionError):
        message = (
            f"cannot reach the model {target.name!r} at {target.address}; check the address, and that the server runs"
        )
        failed = ModelFailed("model_unreachable", message, "passing")
        failed.was_free = failed.is_for_all = not was_sent
        return failed
    if isinstance(error, exceptions.ModelContextWindowExceededError) or (status != 429 and _OVERFLOW.search(str(body))):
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
    if status is None and isinstance(error, exceptions.UserError | exceptions.ModelRequestRejectedError):
        return _failed(target, "model_error", f"cannot take this request: {words}", "final", was_free=True)
    if status is None or not isinstance(error, exceptions.ModelHTTPError):
        return _failed(target, "model_error", f"sent an unusable reply: {words}", "passing")
    passes = status in _PASSING_STATUSES or (status >= 500 and status != 501)
    passes = passes and not isinstance(error, exceptions.ModelQuotaExceededError)
    failed = _failed(
        target, "model_error", f"failed with {status}: {words}", "passing" if passes else "final", was_free=True
    )
    failed.failure.retry_after_seconds = error.retry_after
    # A compatible server's 429 within a reply is that of some model behind it, and may never end.
    if passes and (status >= 500 or (status == 429 and not (error.in_stream and target.url))):
        failed.failure.outage, failed.is_for_all = outage_of(target), status in _STATUSES_OF_ALL
    return failed


def fault_of(target: Endpoint, response: ModelResponse, cap: int) -> ModelFailed | None:
    """Why this reply must not be acted on, though it came without an error."""
    details = response.provider_details or {}
    reason = details.get("refusal") or details.get("block_reason") or details.get("finish_reason")
    if response.finish_reason == "content_filter":
        return _failed(target, "model_error", f"declined to answer: {own_words(target, reason)}", "final")
    # Some servers close the JSON of a call that was cut off, and then say that it is whole.
    is_full = target.url and response.tool_calls and response.usage.output_tokens == cap
    if response.finish_reason == "length" or is_full:
        return cut_off(target, cap)
    if response.finish_reason == "error" or details.get("finish_reason") in ("error", "abort"):
        return _failed(target, "model_error", f"broke off its reply: {own_words(target, reason)}", "passing")
    return None


def cut_off(target: Endpoint, cap: int, then: str | None = None) -> CutOff:
    message = (
        f"the reply of the model {target.name!r} was cut off at {cap:,} tokens, reasoning included; ask for less, "
        f'or raise max_output_tokens under [models."{target.name}"]'
    )
    return CutOff("model_error", f"{message} ({then})" if then else message, "plan")


def truncated(target: Endpoint, read_tokens: int) -> ModelFailed:
    what = (
        f"read only {read_tokens:,} tokens of a longer prompt; start Ollama with a larger OLLAMA_CONTEXT_LENGTH, "
        f'and set context_tokens under [models."{target.name}"] to match'
    )
    return _failed(target, "context_too_long", what, "plan")
