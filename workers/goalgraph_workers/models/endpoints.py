"""From a model's name to its clients, with what we need to know about the model."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar
from urllib.parse import urlsplit
from urllib.request import getproxies_environment

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model

from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.contracts.roles import CallOptions
from goalgraph_shared.process.addresses import is_loopback
from goalgraph_shared.process.home import INSTALL_EXTRA, LOCAL_CONTEXT_TOKENS
from goalgraph_shared.settings import Settings
from goalgraph_shared.settings.prices import is_local
from goalgraph_shared.settings.tables import ModelSettings
from goalgraph_workers.runtime.attempt import Attempt

Client = TypeVar("Client")
Quirk = Literal["no_streaming", "max_completion_tokens", "no_reasoning_back"]
MAX_CALLS_A_CLIENT = 32
DEFAULT_CONTEXT_TOKENS = 128_000
DEFAULT_OUTPUT_TOKENS = 4_096
_MAX_PICTURES = 8
_MAX_OUTPUT_TOKENS = 32_768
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
    table: ModelSettings
    url: str | None
    """Of an OpenAI-compatible server. None for a model at its own provider."""
    key: str | None
    clients: Clients[Model]
    quirks: set[Quirk]
    """What its server wants done otherwise, as far as we have found out."""

    @property
    def model(self) -> Model:
        return self.clients.first

    @property
    def address(self) -> str:
        """Without a user, a password or a query."""
        return re.sub(r"(?<=//)[^/]*@|\?.*", "", str(self.model.base_url))

    @property
    def is_constrained(self) -> bool:
        """The model has no native tool calls, so it writes JSON that a schema constrains."""
        if self.table.tool_calls is not None:
            return self.table.tool_calls == "constrained"
        return is_local(self.name) or not self.model.profile.get("supports_tools", True)

    @property
    def context_tokens(self) -> int:
        known = LOCAL_CONTEXT_TOKENS if is_local(self.name) else self.model.profile.get("context_window")
        return self.table.context_tokens or known or DEFAULT_CONTEXT_TOKENS

    @property
    def max_output_tokens(self) -> int:
        """The highest cap that a reply gets. A local model is too slow to be asked twice."""
        most = self.context_tokens // (4 if is_local(self.name) else 2)
        return self.table.max_output_tokens or min(_MAX_OUTPUT_TOKENS, most)

    @property
    def max_pictures(self) -> int:
        """How many a prompt may hold. Nothing tells whether a model at a URL takes images, so that must be set."""
        takes_images = self.table.images
        if takes_images is None:
            takes_images = not (self.url or is_local(self.name)) and self.model.profile.get(
                "supports_image_input", True
            )
        return takes_images * max(1, min(_MAX_PICTURES, self.context_tokens // 3 // self.table.tokens_per_image))

    def reasons(self, role: CallOptions) -> bool:
        """Whether hidden reasoning will take a part of each reply's cap."""
        if effort := role.reasoning_effort or self.table.reasoning_effort:
            return effort != "none"
        return any(self.model.profile.get(flag) for flag in ("thinking_enabled_by_default", "thinking_always_enabled"))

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
        table = settings.models.get(name, ModelSettings())
        url, key = "http://127.0.0.1" if is_local(name) else settings.url_of(name), None
        if table.url:
            key = os.environ.get(table.api_key_variable or "")
        elif url and settings.model_api_key and not is_local(name):
            key = settings.model_api_key.get_secret_value()
        clients = Clients(lambda: _connect(name, url, key))
        _endpoints[name] = Endpoint(name, table, url, key, clients, set() if table.stream else {"no_streaming"})
    return _endpoints[name]


def _connect(name: str, url: str | None, key: str | None) -> Model:
    try:
        model = _hosted(name) if url is None else _compatible(name, url, key)
    except (UserError, ImportError, ValueError) as error:
        raise TaskFailed("no_model", f"cannot use the model {name!r}: {error}", "final") from None
    # The SDKs retry on their own; ours is the one retry layer.
    client: Any = getattr(model, "client", None)
    if hasattr(client, "max_retries"):
        client.max_retries = 0
    elif model.system == "bedrock":
        client.meta.events.unregister("needs-retry.bedrock-runtime", unique_id="retry-config-bedrock-runtime")
    return model


def _compatible(name: str, url: str, key: str | None) -> Model:
    from goalgraph_workers.models.compatible import CompatibleModel
    from goalgraph_workers.models.local import LocalModel

    return (LocalModel if is_local(name) else CompatibleModel)(name, url, key)


def _hosted(name: str) -> Model:
    model, proxies = infer_model(name), getproxies_environment()
    url, exempt = str(model.base_url), proxies.pop("no", "")
    # As with `ollama:NAME`, or a gateway beside the worker. Each SDK builds its own client, and all read this variable.
    if proxies and is_loopback(url) and (host := str(urlsplit(url).hostname)) not in exempt.split(","):
        os.environ["no_proxy"] = f"{exempt},{host}".lstrip(",")
        return infer_model(name)
    return model
