"""From a model's name to its clients, with what we need to know about the model."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model

from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.process.home import INSTALL_EXTRA, LOCAL_CONTEXT_TOKENS
from goalgraph_shared.settings import Settings
from goalgraph_shared.settings.prices import is_local
from goalgraph_shared.settings.tables import ModelSettings
from goalgraph_workers.runtime.attempt import Attempt

Client = TypeVar("Client")
MAX_CALLS_A_CLIENT = 32
DEFAULT_CONTEXT_TOKENS = 128_000
DEFAULT_OUTPUT_TOKENS = 4_096
_endpoints: dict[str, "Endpoint"] = {}


class Clients(Generic[Client]):
    """Lives on the event loop."""

    def __init__(self, connect: Callable[[], Client]) -> None:
        self._connect = connect
        self.first = connect()
        self._places = [self.first] * MAX_CALLS_A_CLIENT

    @contextmanager
    def lend(self) -> Iterator[Client]:
        if not self._places:
            self._places += [self._connect()] * MAX_CALLS_A_CLIENT
        client = self._places.pop()
        try:
            yield client
        finally:
            self._places.append(client)


@dataclass
class Endpoint:
    name: str
    clients: Clients[Model]
    is_constrained: bool
    """The model has no native tool calls, so it writes JSON that a schema constrains."""
    context_tokens: int
    output_tokens: int
    timeout_seconds: float
    fallbacks: list[str]
    can_stream: bool

    @property
    def model(self) -> Model:
        return self.clients.first

    def turn(self, attempt: Attempt) -> AbstractAsyncContextManager[None]:
        """Hold this around a call. A local model takes one call at a time, and may first have to be fetched."""
        if not is_local(self.name):
            return nullcontext()
        from goalgraph_workers.models.local import LocalModel

        assert isinstance(self.model, LocalModel)
        return self.model.turn(attempt)


def endpoint(settings: Settings, name: str | None) -> Endpoint:
    if name is None:
        message = (
            "this task needs a model and none is set; set GOALGRAPH_MODEL or the role's model, "
            f"or give `run` and `up` a local one with: {INSTALL_EXTRA}"
        )
        raise TaskFailed("no_model", message, "final")
    if name not in _endpoints:
        configured = settings.models.get(name, ModelSettings())
        clients = Clients(lambda: _connect(settings, name, configured))
        model = clients.first
        native = "native" if model.profile.get("supports_tools", True) and not is_local(name) else "constrained"
        known_context = LOCAL_CONTEXT_TOKENS if is_local(name) else model.profile.get("context_window")
        context = configured.context_tokens or known_context or DEFAULT_CONTEXT_TOKENS
        _endpoints[name] = Endpoint(
            name=name,
            clients=clients,
            is_constrained=(configured.tool_calls or native) == "constrained",
            context_tokens=context,
            output_tokens=configured.max_output_tokens or min(DEFAULT_OUTPUT_TOKENS, context // 4),
            timeout_seconds=configured.timeout_seconds,
            fallbacks=configured.fallbacks,
            can_stream=configured.stream,
        )
    return _endpoints[name]


def _connect(settings: Settings, name: str, configured: ModelSettings) -> Model:
    try:
        if is_local(name):
            from goalgraph_workers.models.local import LocalModel

            model: Model = LocalModel(name, "http://127.0.0.1", None)
        elif configured.url:
            model = _compatible(name, configured.url, os.environ.get(configured.api_key_variable or ""))
        elif settings.model_url:
            key = settings.model_api_key
            model = _compatible(name, settings.model_url, key.get_secret_value() if key else None)
        else:
            model = infer_model(name)
    except (UserError, ImportError, ValueError) as error:
        raise TaskFailed("no_model", f"cannot use the model {name!r}: {error}", "final") from None
    client = getattr(model, "client", None)
    if client is not None and hasattr(client, "max_retries"):
        client.max_retries = 0  # The SDKs retry on their own; ours is the one retry layer.
    return model


def _compatible(name: str, url: str, key: str | None) -> Model:
    from goalgraph_workers.models.compatible import CompatibleModel

    return CompatibleModel(name, url, key)
