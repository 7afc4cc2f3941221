"""The settings that say what tools may reach: the sandbox, the web and MCP servers."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from goalgraph_shared.contracts.base import Written
from goalgraph_shared.contracts.plan import Names
from goalgraph_shared.contracts.roles import EffectKind

SandboxKind = Literal["bubblewrap", "landlock", "unconfined"]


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


class McpServer(Written):
    """An `[mcp_servers.NAME]` table. The server's tool `find` is granted to a role as `NAME_find`."""

    command: list[str] = Field(default_factory=list)
    variables: dict[str, str] = Field(default_factory=dict)
    secrets: Names = Field(default_factory=list)
    """Variables of the worker that the command gets too."""
    url: WebAddress | None = None
    api_key_variable: str | None = None
    effects: dict[str, EffectKind] = Field(default_factory=dict)
    """By the server's own name for a tool. One that is not listed is irreversible."""
    approval: Names = Field(default_factory=list)
    seconds: PositiveFloat = 120

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("needs either 'command', as a list of words, or 'url'")
        if self.url and (self.variables or self.secrets):
            raise ValueError("'variables' and 'secrets' go with 'command'; with 'url', use 'api_key_variable'")
        if self.command and self.api_key_variable:
            raise ValueError("'api_key_variable' goes with 'url'; with 'command', use 'secrets'")
        return self
