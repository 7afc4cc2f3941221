"""The check of the tools: that they import, and which of them wait for a person by default."""

from collections.abc import Iterator

from goalgraph.cli.doctor.checks import Diagnosis
from goalgraph_shared.settings import Settings
from goalgraph_shared.settings.tables import mcp_tool_name
from goalgraph_workers.tools.toolbox import Toolbox

_REMEDY = (
    "none is needed. To be asked less, mark tools whose results hold no stranger's text as `trusted`, name the "
    "arguments that outside text may fill as `content`, or set a tool's `approval` to a rule or to False"
)


def tools(settings: Settings) -> Iterator[Diagnosis]:
    """The modules are imported, but their `setup` is not run."""
    toolbox = Toolbox(settings)
    yield Diagnosis("ok", f"imported {', '.join(['the built-in tools', *settings.tool_modules])}")
    holders: dict[str, list[str]] = {}
    for role_name, role in settings.roles.items():
        for tool in role.tools:
            if _asks_when_exposed(tool, toolbox, settings):
                holders.setdefault(tool, []).append(role_name)
    if holders:
        listed = "; ".join(f"{tool} (held by {', '.join(roles)})" for tool, roles in sorted(holders.items()))
        detail = (
            f"these wait for a person if the model that calls them is constrained or has read outside text: {listed}"
        )
        yield Diagnosis("ok", detail, _REMEDY)


def _asks_when_exposed(tool: str, toolbox: Toolbox, settings: Settings) -> bool:
    if tool in toolbox.tools:
        return toolbox.tools[tool].info.asks_when_exposed
    # The doctor starts no MCP server, but the effects and approvals of their tools stand in the settings.
    for name, server in settings.mcp_servers.items():
        if tool.startswith(f"{name}_"):
            harmless = [each for each, effect in server.effects.items() if effect != "irreversible"]
            return tool not in {mcp_tool_name(name, each) for each in [*harmless, *server.approval]}
    return False
