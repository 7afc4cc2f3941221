"""Where settings come from, and the few that a client reads. It loads much sooner than `settings`."""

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
        variables = {name: value for name, value in (read_dotenv() | os.environ).items() if name in CLIENT_VARIABLES}
        given = {name.removeprefix(PREFIX).lower(): value for name, value in variables.items() if value}
        given |= {"url": url} if url else {}
        if not {"url", "api_key"} <= given.keys() and (path := config_path(given.get("config"))):
            given = {name: str(value) for name, value in read_toml(path).items()} | given
        api_key, admin_key = (SecretStr(given[name]) if name in given else None for name in ("api_key", "admin_key"))
        return cls(Path(given.get("home") or default_home()).expanduser(), given.get("url"), api_key, admin_key)


def default_home() -> Path:
    return user_data_path("goalgraph")


def config_path(named: str | Path | None) -> Path | None:
    path = Path(named or "goalgraph.toml").expanduser()
    return path if named or path.exists() else None


def read_dotenv() -> dict[str, str]:
    if not (path := Path(".env")).is_file():
        return {}
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(decode_text(path.read_bytes())))
    return {name: value for name, value in values.items() if value is not None}


def adopt_dotenv() -> None:
    """For goalgraph's own processes, in which providers, tools and proxies read the environment."""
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
            starts = (line.lstrip("[ \t").startswith(name) for line in text.splitlines())
            line = next((number for number, found in enumerate(starts, 1) if found), 1)
            raise InvalidInput(f"{path}:{line}: {unknown('setting', name, known)}")
    return data
