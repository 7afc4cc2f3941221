"""A small service of real processes, in a folder of its own."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, chdir
from pathlib import Path
from typing import Self
from unittest.mock import patch

from pydantic_core import to_json

from goalgraph.client import Client
from goalgraph.local.deployment import Deployment, command, shared_pools
from goalgraph.testing.scripted_model import ScriptedModel
from goalgraph_shared.setting_sources import PREFIX
from goalgraph_shared.settings import load_settings


class Stack:
    """Use it in a `with` block. It has `client`, and `model` to script.

    Its model is always the scripted one, and it sees none of the caller's `GOALGRAPH_` variables.
    `config` is the path of a `goalgraph.toml`. `roles` are those that get a worker; by default, all.
    Other keyword arguments are settings, such as `tool_modules=["my_tools"]` or `tenants={"acme": {}}`.
    """

    def __init__(
        self,
        config: str | os.PathLike[str] | None = None,
        *,
        roles: Sequence[str] | None = None,
        environment: Mapping[str, str] | None = None,
        **settings: object,
    ) -> None:
        self._config = ""
        if config:
            self._config = str(Path(config).absolute())
        self._roles = roles
        self._environment = environment or {}
        self._settings = settings
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        with self._exits as exits:
            self.folder = Path(exits.enter_context(tempfile.TemporaryDirectory(prefix="goalgraph-")))
            self.model = exits.enter_context(ScriptedModel())
            self._variables = self._make_variables()
            with patch.dict(os.environ, self._variables, clear=True), chdir(self.folder):
                settings = load_settings()
            self._deployment = Deployment(
                settings, [], log_folder=self.folder / "logs", folder=self.folder, environment=self._variables
            )
            self._deployment.pools = shared_pools(settings.roles if self._roles is None else self._roles)
            self._deployment.__enter__()
            # A test has no use for a graceful stop, so the processes are killed.
            exits.callback(self._deployment.supervisor.close)
            self.url = self._deployment.addresses.url
            self.api_key = self._deployment.admin_key
            self.client = exits.enter_context(Client(self.url, self.api_key))
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def run_command(
        self, *arguments: str | os.PathLike[str], timeout: float = 120
    ) -> "subprocess.CompletedProcess[str]":
        """Run `goalgraph ARGUMENTS` against this stack."""
        variables = {**self._variables, "GOALGRAPH_URL": self.url, "GOALGRAPH_API_KEY": self.api_key}
        variables.setdefault("GOALGRAPH_BROKER_URL", self._deployment.addresses.broker_url)
        return subprocess.run(
            command(*map(str, arguments)),
            env=variables,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def logs(self) -> str:
        """What the stack's processes have written."""
        return "\n".join(
            f"--- {path.stem}\n{path.read_text(errors='replace')}" for path in sorted(self.folder.glob("logs/*.log"))
        )

    def _make_variables(self) -> dict[str, str]:
        settings = {
            "home": self.folder / "home",
            "port": 0,
            "config": self._config,
            "model": "scripted",
            "model_url": self.model.url,
            **self._settings,
        }
        variables = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
        for name, value in settings.items():
            if value is not None:
                variables[PREFIX + name.upper()] = _as_variable(value)
        # Workers import tool modules as the test would.
        variables["PYTHONPATH"] = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        return variables | dict(self._environment)


def _as_variable(value: object) -> str:
    """In a variable, a list of names has commas, and a table is JSON."""
    if isinstance(value, list | tuple):
        return ",".join(value)
    if isinstance(value, Mapping):
        return to_json(dict(value), fallback=str).decode()
    return str(value)
