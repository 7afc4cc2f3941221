"""Tools for the web."""

import asyncio

from typing_extensions import TypedDict

from goalgraph_shared.contracts.files import Read
from goalgraph_shared.contracts.roles import Role
from goalgraph_shared.settings import Settings
from goalgraph_shared.text import shorten
from goalgraph_shared.toolkit import RetryableError, ToolError, tool
from goalgraph_workers.tools.context import CallContext
from goalgraph_workers.tools.obstacles import withheld_if

_MAX_HITS = 8
_MAX_SNIPPET_CHARS = 500


class Hit(TypedDict):
    title: str
    url: str
    snippet: str


def _no_hosts(settings: Settings, role: Role) -> str | None:
    if role.hosts:
        return None
    return "the role may reach no host; list some as 'hosts' in its table of goalgraph.toml"


def _no_provider(settings: Settings, role: Role) -> str | None:
    if settings.web.search_url:
        return None
    return "there is no search provider; set search_url under [web]"


@tool(effect="read")
@withheld_if(_no_hosts)
async def http_get(ctx: CallContext, url: str, start_line: int = 1) -> str:
    """Fetch a web page or a document as text. Cite it by its address."""
    from goalgraph_workers.tools import pages  # The HTTP client is slow to import.

    try:
        page = await pages.fetch(url, ctx.attempt.assignment.role.hosts, ctx.attempt.settings.web)
    except RetryableError as error:
        raise _for_kind_of_task(ctx, error) from None
    text = ctx.secrets.hide(await asyncio.to_thread(page.text))
    stored = await asyncio.to_thread(ctx.workspace.blobs.put, text.encode(errors="replace"))
    for address in (url, page.url):  # After a redirect, either address may be cited.
        ctx.workspace.reads[Read("page", ctx.secrets.hide(address), stored)] = None
    return "\n".join(text.split("\n")[max(start_line, 1) - 1 :])


@tool(effect="read")
@withheld_if(_no_provider)
async def web_search(ctx: CallContext, query: str) -> list[Hit]:
    """Search the web. Fetch a page before you cite it."""
    from goalgraph_workers.tools import pages

    try:
        results = await pages.search(query, ctx.attempt.settings.web)
    except RetryableError as error:
        raise _for_kind_of_task(ctx, error) from None
    return [
        Hit(
            title=shorten(str(each.get("title") or ""), _MAX_SNIPPET_CHARS),
            url=str(each["url"]),
            snippet=shorten(str(each.get("content") or ""), _MAX_SNIPPET_CHARS),
        )
        for each in results[:_MAX_HITS]
    ]


def _for_kind_of_task(ctx: CallContext, error: RetryableError) -> Exception:
    """A model can turn to another source. A tool task can only try again."""
    if ctx.attempt.assignment.kind == "tool":
        return error
    return ToolError(str(error))
