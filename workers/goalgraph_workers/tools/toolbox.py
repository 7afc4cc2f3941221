"""The tools that one worker process has."""

import asyncio
import importlib
import inspect
import sys
import threading
from collections.abc import Sequence
from contextlib import AsyncExitStack
from importlib.util import find_spec
from types import ModuleType

import structlog

from goalgraph_shared.contracts.roles import COMMAND_TOOLS, Role, ToolInfo
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.settings import Settings
from goalgraph_shared.text import describe_error, printable, shorten
from goalgraph_shared.toolkit import DECLARATION, RetryableError
from goalgraph_workers.sandbox import probe
from goalgraph_workers.tools.builtin import BUILTIN_MODULES
from goalgraph_workers.tools.functions import Tool, constrained, declared_in, function_tool
from goalgraph_workers.tools.secrets import Secrets

log = structlog.get_logger()


class Unavailable(InvalidInput):
    """The role may use the tool, but this worker cannot offer it."""


class Toolbox:
    def __init__(self, settings: Settings, roles: Sequence[str] = ()) -> None:
        self.settings = settings
        self.tools: dict[str, Tool] = {}
        self.secrets = Secrets(settings)
        self._exits = AsyncExitStack()
        self._wanted = {name for role in roles if role in settings.roles for name in settings.roles[role].tools}
        self._serves_unknown_role = any(role not in settings.roles for role in roles)
        if self._wanted.intersection(COMMAND_TOOLS):
            # The probe waits on other processes, so it is done by the time that the modules are imported.
            threading.Thread(target=probe, args=(settings,), name="probe", daemon=True).start()
        # Last, so that a file beside the settings cannot hide a library.
        sys.path.append(str(settings.folder))
        self._modules: list[ModuleType] = []
        self._load(BUILTIN_MODULES)
        self.built_in = set(self.tools)
        self._load(settings.tool_modules)

    async def open(self) -> None:
        """Run each module's `setup`, noting its `teardown` for `close`, and reach the MCP servers."""
        self.secrets.hide_in_logs()
        for module in self._modules:
            try:
                await _call_hook(module, "setup")
            except Exception as error:
                raise InvalidInput(f"setup() of {module.__name__} failed: {self.describe_error(error)}") from None
            self._exits.push_async_callback(_call_hook, module, "teardown")
        servers = [
            name
            for name in self.settings.mcp_servers
            if self._serves_unknown_role or any(each.startswith(f"{name}_") for each in self._wanted)
        ]
        await asyncio.gather(*map(self._open_server, servers))

    async def close(self) -> None:
        await self._exits.aclose()

    def get(self, name: str, role: Role) -> Tool:
        """The tool as this role has it. Raises `Unavailable`."""
        if (tool := self.tools.get(name)) is None:
            raise Unavailable(
                f"this worker has an {unknown('tool', name, self.tools)} (is its module in tool_modules?)"
            )
        if tool.obstacle is not None and (reason := tool.obstacle(self.settings, role)):
            raise Unavailable(f"{name} is withheld: {reason}")
        try:
            return constrained(tool, role.arguments[name]) if name in role.arguments else tool
        except InvalidInput as error:
            raise Unavailable(f"{name} is withheld: the role's {error}") from None

    def describe(self, name: str) -> list[ToolInfo]:
        """Every tool, if the role is configured only on the server."""
        role, found = self.settings.roles.get(name) or Role(tools=list(self.tools)), []
        for each in role.tools:
            try:
                found.append(self.get(each, role).info)
            except Unavailable as error:
                log.info("a tool is not offered", role=name, reason=str(error))
        return found

    def describe_error(self, error: BaseException) -> str:
        # Hidden first: a secret that has been cut in half would not be found.
        return shorten(printable(self.secrets.hide(f"{type(error).__name__}: {error}")), 4_000)

    def _load(self, names: list[str]) -> None:
        for module in map(_import, names):
            self._modules.append(module)
            for function in declared_in(module):
                self._add(function_tool(function), module.__name__)

    async def _open_server(self, name: str) -> None:
        if find_spec("mcp") is None:
            raise InvalidInput(f"the MCP server {name} needs an extra: pip install 'goalgraph[mcp]'")
        from goalgraph_workers.tools.mcp import Connection

        connection = Connection(name, self.settings.mcp_servers[name], self.secrets, self.settings.folder)
        self._exits.push_async_callback(connection.close)
        try:
            tools = await connection.tools()
        except RetryableError as error:
            raise InvalidInput(f"{error}; start it, or mend [mcp_servers.{name}]") from None
        for tool in tools:
            self._add(tool, f"the MCP server {name}")

    def _add(self, tool: Tool, origin: str) -> None:
        known = self.tools.setdefault(tool.info.name, tool)
        if known.function != tool.function:
            raise InvalidInput(f"{origin} defines a second tool called {tool.info.name!r}; rename it")


def _import(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except Exception as error:
        raise InvalidInput(
            f"cannot import the tool module {name!r}: {describe_error(error)}; "
            "it must lie beside goalgraph.toml or be installed"
        ) from error


async def _call_hook(module: ModuleType, name: str) -> None:
    hook = getattr(module, name, None)
    if callable(hook) and not hasattr(hook, DECLARATION) and inspect.isawaitable(result := hook()):
        await result
