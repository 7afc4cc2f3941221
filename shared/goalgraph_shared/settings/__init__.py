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
    Notification,
    Retention,
    SandboxSettings,
    Tenant,
    Webhook,
    WebSettings,
    notification_queue,
)

DEFAULT_TENANT = "default"


def _split(value: object) -> object:
    """A variable gives a list as `a,b`, or as `["a", "b"]`."""
    if not isinstance(value, str):
        return value
    names = [part.strip(" \"'") for part in value.strip("[]").split(",")]
    return [name for name in names if name]


def _lower(value: object) -> object:
    if isinstance(value, str):
        return value.lower()
    return value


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
    notifications: dict[Identifier, Notification] = Field(default_factory=dict)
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
    """The variables that each tool may read with `ctx.secret`."""
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    web: WebSettings = Field(default_factory=WebSettings)
    roles: dict[Identifier, Role] = Field(default_factory=dict, validate_default=True)
    tenants: dict[Identifier, Tenant] = Field(default_factory=dict)
    budget: Budget = Field(default_factory=Budget)
    limits: Limits = Field(default_factory=Limits)

    @field_validator("roles", mode="before")
    @classmethod
    def _with_builtin_roles(cls, roles: Any) -> Any:
        if not isinstance(roles, dict):
            return roles
        return _merged(BUILTIN_ROLES, roles)

    @field_validator("home", "config")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        if path is None:
            return None
        return path.expanduser().absolute()

    @classmethod
    def settings_customise_sources(cls, settings_cls: Any, init_settings: Any, *_: Any, **__: Any) -> Any:
        # `load_settings` reads the sources, because the library's readers take only clean UTF-8.
        return (init_settings,)

    @property
    def folder(self) -> Path:
        """Where relative paths in the settings start."""
        if self.config is None:
            return Path.cwd()
        return self.config.parent

    def url_of(self, model: str) -> str | None:
        """Return a model's OpenAI-compatible endpoint, or None if it is called at the provider that its name gives."""
        table = self.models.get(model) or ModelSettings()
        if table.hosted:
            return None
        return table.url or self.model_url

    @property
    def delivery_queues(self) -> list[str]:
        return [*self.webhooks, *map(notification_queue, self.notifications)]

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.home / 'goalgraph.db'}"


def load_settings(**flags: Any) -> Settings:
    """Read every source. Entries of `.env` also enter the environment, for providers and tools."""
    adopt_dotenv()
    require_known_variables()
    path = config_path(flags.get("config") or os.environ.get(PREFIX + "CONFIG"))
    from_file: dict[str, Any] = {}
    if path is not None:
        from_file = read_toml(path, Settings.model_fields)
        from_file["config"] = path
    try:
        from_environment = EnvSettingsSource(Settings)()
    except SettingsError as error:
        raise InvalidInput(f"{error}; a table or list in a variable is written as JSON") from None
    from_flags = {name: value for name, value in flags.items() if value is not None}

    def with_origin(problem: Problem) -> Problem:
        name = str(problem.place[0])
        if name in from_flags:
            return Problem((), f"the command line: {problem}")
        if name in from_environment:
            return Problem((), f"{PREFIX}{name.upper()}: {problem}")
        return Problem((), f"{path}: {problem}")

    values = _merged(from_file, from_environment)
    values = _merged(values, from_flags)
    try:
        return Settings(**values)
    except ValidationError as error:
        raise InvalidInput([with_origin(problem_from(detail)) for detail in error.errors()]) from None


def _merged(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Lay one table over another. Tables within them are merged in the same way."""
    merged = dict(base)
    for name, value in overrides.items():
        if isinstance(value, dict) and isinstance(base.get(name), dict):
            merged[name] = _merged(base[name], value)
        else:
            merged[name] = value
    return merged


def require_known_variables() -> None:
    """Refuse a variable that has our prefix but names no setting, since it is probably misspelt."""
    known = [PREFIX + name.upper() for name in Settings.model_fields]
    for name in os.environ:
        if not name.startswith(PREFIX) or _is_set_by_kubernetes(name):
            continue
        setting = name.partition("__")[0]
        if setting not in known:
            raise InvalidInput(unknown("setting", name, known))


def _is_set_by_kubernetes(variable: str) -> bool:
    """Kubernetes describes a service called goalgraph in variables of its own."""
    return "_SERVICE_" in variable or "_PORT_" in variable
