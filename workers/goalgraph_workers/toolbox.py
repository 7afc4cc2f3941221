"""The tools that one worker process has."""

import importlib
import inspect
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from types import ModuleType

from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.settings import Settings
from goalgraph_shared.text import describe_error
from goalgraph_workers.function_tool import Tool, function_tool
from goalgraph_workers.tooling import DECLARATION, Declaration
from goalgraph_workers.tools import BUILTIN_MODULES


class Toolbox:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.tools: dict[str, Tool] = {}
        self._exits = AsyncExitStack()
        # Last, so that a file beside the settings cannot hide a library.
        sys.path.append(str(settings.config.parent if settings.config else Path.cwd()))
        self._modules = [_import(name) for name in (*BUILTIN_MODULES, *settings.tool_modules)]
        for module in self._modules:
            for value in vars(module).values():
                if callable(value) and isinstance(getattr(value, DECLARATION, None), Declaration):
                    self._add(function_tool(value), module)

    async def open(self) -> None:
        """Run each module's `setup`, and note its `teardown` for `close`."""
        for module in self._modules:
            try:
                await _call_hook(module, "setup")
            except Exception as error:
                raise InvalidInput(f"setup() of {module.__name__} failed: {describe_error(error)}") from error
            self._exits.push_async_callback(_call_hook, module, "teardown")

    async def close(self) -> None:
        await self._exits.aclose()

    def describe(self, role: str) -> list[ToolInfo]:
        """Every tool, if the role is configured only on the server."""
        names = self.settings.roles[role].tools if role in self.settings.roles else self.tools
        return [self.tools[name].info for name in names if name in self.tools]

    def why_missing(self, name: str) -> str:
        return f"this worker has an {unknown('tool', name, self.tools)} (is its module in tool_modules?)"

    def _add(self, tool: Tool, module: ModuleType) -> None:
        known = self.tools.setdefault(tool.info.name, tool)
        if known.function is not tool.function:
            raise InvalidInput(f"{module.__name__} defines a second tool called {tool.info.name!r}; rename it")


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
