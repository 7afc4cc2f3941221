"""Where settings come from, and the few that a client reads. This module loads much sooner than `settings`."""

import io
import os
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from platformdirs import user_data_path
from pydantic import SecretStr

from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.text import decode_text, pasting_hint

PREFIX = "GOALGRAPH_"
CLIENT_VARIABLES = {PREFIX + name for name in ("CONFIG", "HOME", "URL", "API_KEY", "ADMIN_KEY")}


@dataclass(frozen=True)
class ClientSettings:
    home: Path
    url: str | None
    api_key: SecretStr | None
    admin_key: SecretStr | None
    worker_key = None

    @classmethod
    def load(cls, url: str | None) -> Self:
        """A client is a guest in its process: it changes no variable, and minds no other setting."""
        given = _client_variables()
        if url:
            given["url"] = url
        if "url" not in given or "api_key" not in given:
            path = config_path(given.get("config"))
            if path is not None:
                for name, value in read_toml(path).items():
                    given.setdefault(name, str(value))
        return cls(
            home=Path(given.get("home") or default_home()).expanduser(),
            url=given.get("url"),
            api_key=_as_secret(given.get("api_key")),
            admin_key=_as_secret(given.get("admin_key")),
        )


def _client_variables() -> dict[str, str]:
    """Read a client's settings from the environment and `.env`, and return them by the names of the settings."""
    variables = read_dotenv() | os.environ
    return {name.removeprefix(PREFIX).lower(): variables[name] for name in CLIENT_VARIABLES if variables.get(name)}


def _as_secret(value: str | None) -> SecretStr | None:
    if value is None:
        return None
    return SecretStr(value)


def default_home() -> Path:
    return user_data_path("goalgraph")


def config_path(named: str | Path | None) -> Path | None:
    """Return the settings file that was named, or else `goalgraph.toml` if it exists."""
    if named:
        return Path(named).expanduser()
    default = Path("goalgraph.toml")
    if default.exists():
        return default
    return None


def read_dotenv() -> dict[str, str]:
    path = Path(".env")
    if not path.is_file():
        return {}
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(decode_text(path.read_bytes())))
    return {name: value for name, value in values.items() if value is not None}


def adopt_dotenv() -> None:
    """Put `.env` into the environment, where providers, tools and proxies look. Only our own processes do this."""
    for name, value in read_dotenv().items():
        os.environ.setdefault(name, value)


def read_toml(path: Path, known: Collection[str] | None = None) -> dict[str, Any]:
    try:
        text = decode_text(path.read_bytes())
        data = tomllib.loads(text)
    except OSError as error:
        raise InvalidInput(f"cannot read the settings file {path}: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"{path}: is not valid TOML: {error}{pasting_hint(text)}") from None
    for name in data:
        if known is not None and name not in known:
            raise InvalidInput(f"{path}:{_line_of_setting(text, name)}: {unknown('setting', name, known)}")
    return data


def _line_of_setting(text: str, name: str) -> int:
    for number, line in enumerate(text.splitlines(), 1):
        if line.lstrip("[ \t").startswith(name):
            return number
    return 1
