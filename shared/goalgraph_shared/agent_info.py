"""A worker describes its model and prompts as it describes a tool, so that a refresh sees them change."""

from importlib.resources import files

from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.jsondata import digest
from goalgraph_shared.settings import Settings

AGENT = "@agent"
"""No role holds a tool of this name, so it is never offered or called."""


def describe_agent(settings: Settings, package: str, *code: str) -> ToolInfo:
    prompts = sorted(each.read_text("utf-8") for each in (files(package) / "prompts").iterdir() if each.is_file())
    return ToolInfo(
        name=AGENT, description=settings.model or "", parameters={}, effect="pure", definition=digest([prompts, code])
    )
