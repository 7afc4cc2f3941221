"""Each configured model, tried with one call of a few tokens."""

import asyncio
from collections.abc import Iterator
from importlib.util import find_spec

from goalgraph.doctor.finding import Finding, first_line
from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.prices import is_local
from goalgraph_shared.settings import Settings

_ANSWER_SECONDS = 30
_INSTALL_LOCAL = "pip install 'goalgraph[local]'"


def models(settings: Settings) -> Iterator[Finding]:
    names = [role.model or settings.model for role in settings.roles.values()]
    names += [fallback for name in names if name in settings.models for fallback in settings.models[name].fallbacks]
    for name in dict.fromkeys(names):
        if name is None:
            yield _no_model(settings)
        elif not is_local(name):
            yield asyncio.run(_try(settings, name))
        elif find_spec("xllamacpp"):
            yield Finding("ok", f"{name}: its extra is installed; it starts on first need, and was not tried")
        else:
            yield Finding("failed", f"{name}: its extra is not installed", _INSTALL_LOCAL)


def _no_model(settings: Settings) -> Finding:
    if settings.model_url:
        return Finding("failed", "an endpoint is set, but no model", "set GOALGRAPH_MODEL to the model's name there")
    if find_spec("xllamacpp") and not settings.url and not settings.broker_url:
        return Finding("ok", "none is set, so `up` and `run` use the small local one")
    remedy = f"set GOALGRAPH_MODEL for the workers; for `up` and `run`, {_INSTALL_LOCAL} is enough"
    return Finding("warning", "none is set here, so only tool tasks can run on this host", remedy)


async def _try(settings: Settings, name: str) -> Finding:
    from pydantic_ai import exceptions as errors
    from pydantic_ai.direct import model_request
    from pydantic_ai.messages import ModelRequest

    from goalgraph_shared.models.endpoint import endpoint

    try:
        model = endpoint(settings, name).model
        async with asyncio.timeout(_ANSWER_SECONDS):
            await model_request(model, [ModelRequest.user_text_prompt("Say OK.")], model_settings={"max_tokens": 16})
    except TaskFailed as error:
        return Finding("failed", error.failure.message, "check GOALGRAPH_MODEL, and that the provider's key is set")
    except (TimeoutError, errors.ModelTimeoutError, errors.ModelConnectionError):
        remedy = "check that its server runs, and the address in GOALGRAPH_MODEL_URL or in the model's table"
        return Finding("failed", f"{name}: no answer from {model.base_url}", remedy)
    except errors.AgentRunError as error:
        status = getattr(error, "status_code", None)
        if status in (401, 403):  # The provider's own message may quote the key.
            remedy = "check GOALGRAPH_MODEL_API_KEY, or the provider's variable"
            return Finding("failed", f"{name}: the API key was refused", remedy)
        return Finding("failed", f"{name}: {first_line(error)}", "check the model's name, and your quota")
    return Finding("ok", f"{name} answers")
