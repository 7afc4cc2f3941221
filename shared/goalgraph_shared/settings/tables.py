"""The tables of `goalgraph.toml`, apart from those that the API also uses: roles, the budget and limits."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, HttpUrl, PositiveFloat, PositiveInt, SecretStr, model_validator

from goalgraph_shared.contracts.base import Written
from goalgraph_shared.contracts.budget import Budget
from goalgraph_shared.contracts.plan import Names
from goalgraph_shared.contracts.roles import CHANGING, CallOptions, EffectKind

GoalEvent = Literal["goal.succeeded", "goal.failed", "goal.cancelled", "goal.waiting"]
RequestEvent = Literal[
    "request.opened", "request.approved", "request.rejected", "request.answered", "request.expired", "request.withdrawn"
]
WebhookEvent = Literal[GoalEvent, RequestEvent]
SandboxKind = Literal["bubblewrap", "landlock", "unconfined"]


class ModelSettings(CallOptions):
    """A `[models.NAME]` table: what is not known about a model from its name."""

    url: str | None = None
    api_key_variable: str | None = None
    hosted: bool = False
    """The model is called at its own provider, though `model_url` is set."""
    tool_calls: Literal["native", "constrained"] | None = None
    stream: bool = True
    cache: bool = True
    images: bool | None = None
    tokens_per_image: int = Field(4_000, ge=1)
    context_tokens: int | None = Field(None, ge=512)
    max_output_tokens: int | None = Field(None, ge=16)
    timeout_seconds: float = Field(300, gt=0)
    outage_seconds: float = Field(1_800, ge=0)
    input_usd_per_million: float | None = Field(None, ge=0)
    cached_input_usd_per_million: float | None = Field(None, ge=0)
    cache_write_usd_per_million: float | None = Field(None, ge=0)
    output_usd_per_million: float | None = Field(None, ge=0)
    requests_per_minute: int | None = Field(None, ge=1)
    tokens_per_minute: int | None = Field(None, ge=1)
    fallbacks: Names = Field(default_factory=list)

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.hosted and self.url:
            raise ValueError("is either 'hosted' or at a 'url'; remove one of them")
        return self


class Tenant(Written):
    roles: Names | None = None
    max_budget: Budget = Field(default_factory=Budget)
    max_open_goals: int | None = Field(None, ge=1)
    max_running: int | None = Field(None, ge=1)


class Retention(Written):
    """The `[retention]` table."""

    days: float | None = Field(None, ge=0)
    """How long a goal is kept after it has ended. Default: for ever."""
    interval_seconds: float = Field(3_600, gt=0)
    blob_grace_seconds: float = Field(3_600, gt=0)
    """How long a blob is kept after its last upload or reuse, though nothing refers to it."""


class Webhook(Written):
    """A `[webhooks.NAME]` table of the settings. A submission cannot name an address of its own."""

    url: HttpUrl
    secret: SecretStr | None = None
    """Only `serve` needs the secret, so the file that workers read can do without."""
    tenant: str = "default"
    events: list[WebhookEvent] = Field(default_factory=lambda: list(get_args(GoalEvent)))


class Notification(Written):
    """A `[notifications.NAME]` table: a chat or a mailbox that hears of requests."""

    url: SecretStr | None = None
    """An Apprise URL. It holds a secret that only `serve` needs, so it comes from the environment."""
    tenant: str = "default"
    events: list[RequestEvent] = Field(["request.opened", "request.expired"])
    interval_seconds: float = Field(30, ge=1, le=86_400)
    """The least time between two messages. What happens meanwhile goes into the next one."""


def notification_queue(name: str) -> str:
    """Notifications are queued and counted as webhooks are, under a name that no webhook can have."""
    return f"notifications.{name}"


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError("is not a web address; start it with http:// or https://")
    return url


WebAddress = Annotated[str, AfterValidator(_web_address)]


class SandboxSettings(Written):
    """The `[sandbox]` table. The limits hold for one command with all that it starts."""

    kind: SandboxKind | Literal["auto", "off"] = "auto"
    """`auto` tries bubblewrap and then Landlock. It never runs anything unconfined."""
    seconds: PositiveFloat = 300
    memory_bytes: int = Field(2_000_000_000, ge=50_000_000)
    processes: PositiveInt = 128
    output_bytes: int = Field(20_000, ge=100)
    """What is kept of stdout, and of stderr: the start and the end."""
    file_bytes: PositiveInt = 500_000_000
    read_only: Names = Field(default_factory=list)
    """Further paths of the worker's machine that every command may read."""


class WebSettings(Written):
    """The `[web]` table."""

    search_url: WebAddress | None = None
    """A SearXNG instance that has its JSON format turned on."""
    page_bytes: PositiveInt = 10_000_000
    seconds: PositiveFloat = 30


class McpUndo(Written):
    """What takes back a call of an MCP tool: another tool of its server, or a function as `module:name`."""

    tool: str | None = None
    args: dict[str, Any] | None = None
    """The tool's arguments, which may refer to `${args.NAME}` and `${result}`. Without them, names are matched."""
    function: str | None = Field(None, pattern=r"^[\w.]+:[\w.]+$")

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if ":" in value:
            return {"function": value}
        return {"tool": value}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.tool) == bool(self.function):
            raise ValueError("needs either 'tool', another tool of this server, or 'function', as module:name")
        if self.function and self.args is not None:
            raise ValueError("'args' goes with 'tool'; a function takes the call's arguments and 'result' by name")
        return self


def mcp_tool_name(server: str, tool: str) -> str:
    """Gives the name under which roles hold a server's tool."""
    return re.sub(r"[^\w-]", "_", f"{server}_{tool}")


class McpServer(Written):
    """An `[mcp_servers.NAME]` table. The server's tool `find` is granted to a role as `NAME_find`."""

    command: list[str] = Field(default_factory=list)
    variables: dict[str, str] = Field(default_factory=dict)
    secrets: Names = Field(default_factory=list)
    """Variables of the worker that the command gets too."""
    url: WebAddress | None = None
    api_key_variable: str | None = None
    effects: dict[str, EffectKind] = Field(default_factory=dict)
    """Each tool's effect, by the server's own name for the tool. A tool that is not listed is irreversible."""
    approval: Names | dict[str, bool | str] = Field(default_factory=list)
    """The tools that always ask, or for each tool: true, false, or a rule as module:function."""
    trusted: Names = Field(default_factory=list)
    content: dict[str, Names] = Field(default_factory=dict)
    """For each tool, the arguments that outside text may fill."""
    undo: dict[str, McpUndo] = Field(default_factory=dict)
    unwrap_results: bool = False
    """Servers wrap a list, a number or a text as `{"result": ...}`. This setting unwraps them."""
    seconds: PositiveFloat = 120

    def approval_of(self, tool: str) -> bool | str | None:
        if isinstance(self.approval, dict):
            return self.approval.get(tool)
        return tool in self.approval or None

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("needs either 'command', as a list of words, or 'url'")
        if self.url and (self.variables or self.secrets):
            raise ValueError("'variables' and 'secrets' go with 'command'; with 'url', use 'api_key_variable'")
        if self.command and self.api_key_variable:
            raise ValueError("'api_key_variable' goes with 'url'; with 'command', use 'secrets'")
        return self

    @model_validator(mode="after")
    def _undoes_only_changes(self) -> Self:
        for name in self.undo:
            effect = self.effects.get(name, "irreversible")
            if effect not in CHANGING:
                raise ValueError(f"{name!r} is a {effect} tool, so it has no undo; drop it, or change the effect")
        return self
