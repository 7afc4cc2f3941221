"""Settings: flags, then the environment, then `.env`, then `goalgraph.toml`."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict, SettingsError

from goalgraph_shared.contracts.base import problem_from
from goalgraph_shared.contracts.budget import Budget, Limits
from goalgraph_shared.contracts.plan import Identifier, Names
from goalgraph_shared.contracts.roles import BUILTIN_ROLES, Role
from goalgraph_shared.problems import InvalidInput, Problem, unknown
from goalgraph_shared.setting_sources import PREFIX, adopt_dotenv, config_path, default_home, read_toml
from goalgraph_shared.settings.tables import (
    McpServer,
    ModelSettings,
    Retention,
    SandboxSettings,
    Tenant,
    Webhook,
    WebSettings,
)

DEFAULT_TENANT = "default"


def _split(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [name for part in value.strip("[]").split(",") if (name := part.strip(" \"'"))]


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True)

    config: Path | None = None
    home: Path = Field(default_factory=default_home)
    url: str | None = None
    public_url: str | None = Field(None, pattern=r"^https?://[^\s?#]+$")
    """Where others reach the service. Callbacks' addresses begin with it."""
    api_key: SecretStr | None = None
    admin_key: SecretStr | None = None
    worker_key: SecretStr | None = None
    host: str = "127.0.0.1"
    port: int = Field(8750, ge=0, le=65_535)
    flower_port: int = Field(5555, ge=0, le=65_535)
    flower_password: SecretStr | None = None
    flower_url: str | None = Field(None, pattern=r"^https?://")
    database_url: str | None = None
    broker_url: str | None = None
    blob_url: str | None = None
    retention: Retention = Field(default_factory=Retention)
    webhooks: dict[Identifier, Webhook] = Field(default_factory=dict)
    trace_url: str | None = None
    model: str | None = None
    model_url: str | None = None
    model_api_key: SecretStr | None = None
    models: dict[str, ModelSettings] = Field(default_factory=dict)
    lease_seconds: float = Field(15, gt=0)
    drain_seconds: float = Field(25, ge=0)
    worker_memory_bytes: int | None = Field(None, gt=0)
    scale_down_seconds: float = Field(60, ge=0)
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(_lower)] = "info"
    tool_modules: CommaList = Field(default_factory=list)
    planners: CommaList = Field(default_factory=list)
    mcp_servers: dict[Identifier, McpServer] = Field(default_factory=dict)
    secrets: dict[str, Names] = Field(default_factory=dict)
    """By tool: the variables that it may read with `ctx.secret`."""
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    web: WebSettings = Field(default_factory=WebSettings)
    roles: dict[Identifier, Role] = Field(default_factory=dict, validate_default=True)
    tenants: dict[Identifier, Tenant] = Field(default_factory=dict)
    budget: Budget = Field(default_factory=Budget)
    limits: Limits = Field(default_factory=Limits)

    @field_validator("roles", mode="before")
    @classmethod
    def _with_builtin_roles(cls, roles: Any) -> Any:
        return _merged(BUILTIN_ROLES, roles) if isinstance(roles, dict) else roles

    @field_validator("home", "config")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @classmethod
    def settings_customise_sources(cls, settings_cls: Any, init_settings: Any, *_: Any, **__: Any) -> Any:
        # `load_settings` reads the sources, because the library's readers take only clean UTF-8.
        return (init_settings,)

    @property
    def folder(self) -> Path:
        """Where relative paths in the settings start."""
        return self.config.parent if self.config else Path.cwd()

    def url_of(self, model: str) -> str | None:
        """Its OpenAI-compatible endpoint, unless it is called at the provider that its name gives."""
        table = self.models.get(model) or ModelSettings()
        return None if table.hosted else table.url or self.model_url

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.home / 'goalgraph.db'}"


def load_settings(**flags: Any) -> Settings:
    """Read every source. Entries of `.env` also enter the environment, for providers and tools."""
    adopt_dotenv()
    require_known_variables()
    path = config_path(flags.get("config") or os.environ.get(PREFIX + "CONFIG"))
    from_file = {**read_toml(path, Settings.model_fields), "config": path} if path else {}
    try:
        from_environment = EnvSettingsSource(Settings)()
    except SettingsError as error:
        raise InvalidInput(f"{error}; a table or list in a variable is written as JSON") from None
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**_merged(_merged(from_file, from_environment), given))
    except ValidationError as error:
        problems = []
        for problem in map(problem_from, error.errors()):
            name = str(problem.place[0])
            origin = PREFIX + name.upper() if name in from_environment else path
            problems.append(Problem((), f"{'the command line' if name in given else origin}: {problem}"))
        raise InvalidInput(problems) from None


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(name), dict)
        merged[name] = _merged(base[name], value) if both_tables else value
    return merged


def require_known_variables() -> None:
    known = [PREFIX + name.upper() for name in Settings.model_fields]
    for name in os.environ:
        # Kubernetes describes a service called goalgraph in variables of its own.
        is_foreign = "_SERVICE_" in name or "_PORT_" in name
        if name.startswith(PREFIX) and name.split("__")[0] not in known and not is_foreign:
            raise InvalidInput(unknown("setting", name, known))
