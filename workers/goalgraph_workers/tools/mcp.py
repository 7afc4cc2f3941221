"""The tools of an MCP server. This module needs the `mcp` extra, and is imported only where a role uses one."""

import asyncio
import base64
import json
import os
import re
import threading
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import httpx2
import mcp
import structlog
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError

from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.jsondata import as_text, digest
from goalgraph_shared.plans.schemas import argument_problems
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.process.addresses import is_loopback
from goalgraph_shared.settings.tables import McpServer
from goalgraph_shared.text import describe_error
from goalgraph_shared.toolkit import RetryableError, ToolContext, ToolError
from goalgraph_workers.tools.functions import Tool
from goalgraph_workers.tools.secrets import Secrets

log = structlog.get_logger()

_CONTEXT = "goalgraph context"  # No server has an argument of this name.

_MIN_START_SECONDS = 60


class Connection:
    """One server, shared by a process's tasks. One that has gone is started, or reached, anew."""

    def __init__(self, name: str, server: McpServer, secrets: Secrets, folder: Path) -> None:
        self._name, self._server, self._secrets, self._folder = name, server, secrets, folder
        self._client: asyncio.Future[mcp.Client] | None = None
        self._holders: set[asyncio.Task[None]] = set()
        self._release = asyncio.Event()

    async def tools(self) -> list[Tool]:
        client = await self._connected()
        page = await client.list_tools()
        listed = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            listed += page.tools
        names = [each.name for each in listed]
        for name in (*self._server.effects, *self._server.approval):
            if name not in names:
                raise InvalidInput(f"mcp_servers.{self._name}: {unknown('tool', name, names)}")
        return [self._tool(each) for each in listed]

    async def close(self) -> None:
        if self._client is not None and not self._client.done():
            for holder in self._holders:
                holder.cancel()
        self._release.set()
        await asyncio.gather(*self._holders, return_exceptions=True)

    def _tool(self, listed: mcp.types.Tool) -> Tool:
        # What a server hints about its own tools is not trusted.
        effect, approval = self._server.effects.get(listed.name, "irreversible"), listed.name in self._server.approval
        schema, unwrapped = listed.input_schema, ["unwrapped"] * self._server.unwrap_results
        info = ToolInfo(
            name=re.sub(r"[^\w-]", "_", f"{self._name}_{listed.name}"),
            description=listed.description or "",
            parameters=schema,
            returns=self._result_schema(listed.output_schema),
            effect=effect,
            approval=approval,
            definition=digest(
                [self._server.command, self._server.url, listed.description, schema, effect, approval, *unwrapped]
            ),
        )

        def parse(args: dict[str, Any]) -> dict[str, Any]:
            if problems := argument_problems(args, schema):
                raise InvalidInput(problems)
            return args

        async def call(**arguments: Any) -> Any:
            return await self._call(arguments.pop(_CONTEXT), listed.name, arguments)

        return Tool(info, call, parse, _CONTEXT)

    def _result_schema(self, schema: JsonSchema | None) -> JsonSchema | None:
        if not schema or not (fields := schema.get("properties")):
            return schema
        if self._server.unwrap_results and list(fields) == ["result"]:
            return None  # It is an object after all when it comes with text.
        return {**schema, "properties": {**fields, _text_field(fields): {"type": "string"}}}

    async def _call(self, ctx: ToolContext, name: str, arguments: dict[str, Any]) -> Any:
        client = await self._answering()
        try:
            result = await client.call_tool(name, arguments, read_timeout_seconds=self._server.seconds)
        except (ConnectionClosedError, RequestTimeoutError) as error:
            # No outcome is recorded, so the ledger decides whether the call may be made again.
            message = f"the MCP server {self._name} did not answer a call of {name}: {describe_error(error)}"
            raise TaskFailed("tool_error", self._secrets.hide(message), "passing") from None
        except MCPError as error:
            raise ToolError(str(error)) from None
        texts, structure = [await _text(ctx, block) for block in result.content], result.structured_content
        if result.is_error:
            details = [] if structure is None or _repeats(texts, structure) else [as_text(structure)]
            raise ToolError("\n".join([*texts, *details]) or f"{name} failed")
        if structure is None:
            return "\n".join(texts)
        is_wrapped = isinstance(structure, dict) and list(structure) == ["result"]
        if not any(texts) or _repeats(texts, structure) or (is_wrapped and _repeats(texts, structure["result"])):
            return structure["result"] if is_wrapped and self._server.unwrap_results else structure
        fields = structure if isinstance(structure, dict) else {"result": structure}
        return {**fields, _text_field(fields): "\n".join(texts)}

    async def _answering(self) -> mcp.Client:
        """Find out that the server has gone before the call, when it is still certain that nothing has happened."""
        client = await self._connected()
        held = self._client
        try:
            await client.list_tools(cache_mode="bypass")
        except Exception:
            if self._client is held:
                self._client = None
                self._release.set()
            return await self._connected()
        return client

    async def _connected(self) -> mcp.Client:
        if self._client is None:
            self._client, self._release = asyncio.get_running_loop().create_future(), asyncio.Event()
            holder = asyncio.create_task(self._hold(self._client, self._release))
            self._holders.add(holder)
            holder.add_done_callback(self._holders.discard)
        return await asyncio.shield(self._client)

    async def _hold(self, ready: "asyncio.Future[mcp.Client]", release: asyncio.Event) -> None:
        """The library must be entered and left by one task, and no attempt lives as long as the connection."""
        structlog.contextvars.clear_contextvars()
        try:
            async with AsyncExitStack() as exits:
                seconds = max(self._server.seconds, _MIN_START_SECONDS)
                client = mcp.Client(await self._transport(exits), read_timeout_seconds=seconds)
                ready.set_result(await exits.enter_async_context(client))
                await release.wait()
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            if not ready.done():
                message = f"the MCP server {self._name} cannot be reached: {describe_error(cause)}"
                ready.set_exception(RetryableError(self._secrets.hide(message)))
        finally:
            if self._client is ready:
                self._client = None

    async def _transport(self, exits: AsyncExitStack) -> Any:
        server = self._server
        if server.url is not None:
            key = server.api_key_variable
            headers = {"Authorization": f"Bearer {self._secrets.value(key)}"} if key else {}
            direct = httpx2.AsyncHTTPTransport() if is_loopback(server.url) else None  # One's own has no proxy.
            http = httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=None), transport=direct)
            await exits.enter_async_context(http)
            return streamable_http_client(server.url, http_client=http, keep_open_on_network_error=True)
        variables = server.variables | {name: self._secrets.value(name) for name in server.secrets}
        program, *words = server.command
        reading, writing = os.pipe()
        threading.Thread(target=self._log_lines, args=(reading,), daemon=True).start()
        parameters = mcp.StdioServerParameters(command=program, args=words, env=variables, cwd=self._folder)
        return stdio_client(parameters, errlog=exits.enter_context(os.fdopen(writing, "w")))

    def _log_lines(self, descriptor: int) -> None:
        """Through the logger, which hides secrets."""
        with os.fdopen(descriptor, errors="replace") as lines:
            for line in lines:
                log.info("an MCP server wrote", server=self._name, line=line.rstrip())


def _repeats(texts: list[str], structure: Any) -> bool:
    """Servers send the structure as text too, for older clients: whole, or a block for each element."""
    forms = [[structure], structure] if isinstance(structure, list) else [[structure]]
    return any(len(texts) == len(each) and all(map(_spells, texts, each)) for each in forms)


def _spells(text: str, data: Any) -> bool:
    try:
        return bool(text == data or json.loads(text) == data)
    except (ValueError, RecursionError):
        return False


def _text_field(fields: dict[str, Any]) -> str:
    return "mcp_text" if "text" in fields else "text"


async def _text(ctx: ToolContext, block: Any) -> str:
    held = getattr(block, "resource", block)
    data = getattr(held, "data", None) or getattr(held, "blob", None)
    if data and (held.mime_type or "").startswith("image/"):
        return await asyncio.to_thread(ctx.show_picture, base64.b64decode(data))
    text = getattr(held, "text", None)
    return str(text if text is not None else getattr(block, "uri", f"[{block.type} content was left out]"))
