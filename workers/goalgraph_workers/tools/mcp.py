"""The tools of an MCP server. This module needs the `mcp` extra, and is imported only where a role uses one."""

import asyncio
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
from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.jsondata import digest
from goalgraph_shared.plans.schemas import argument_problems
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.process.addresses import is_loopback
from goalgraph_shared.settings.tables import McpServer
from goalgraph_shared.text import describe_error
from goalgraph_shared.toolkit import RetryableError, ToolContext, ToolError
from goalgraph_workers.tools.functions import Tool
from goalgraph_workers.tools.mcp_results import read_result, result_schema
from goalgraph_workers.tools.secrets import Secrets

log = structlog.get_logger()

_CONTEXT_PARAMETER = "goalgraph context"  # No server has an argument of this name.
_MIN_START_SECONDS = 60


class Connection:
    """The connection to one server, which a process's tasks share. If the server has gone, it is opened anew."""

    def __init__(self, name: str, server: McpServer, secrets: Secrets, folder: Path) -> None:
        self._name = name
        self._server = server
        self._secrets = secrets
        self._folder = folder
        self._client: asyncio.Future[mcp.Client] | None = None
        self._sessions: set[asyncio.Task[None]] = set()
        self._end_session = asyncio.Event()

    async def tools(self) -> list[Tool]:
        client = await self._connect()
        page = await client.list_tools()
        listed = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            listed += page.tools
        names = [tool.name for tool in listed]
        for name in (*self._server.effects, *self._server.approval):
            if name not in names:
                raise InvalidInput(f"mcp_servers.{self._name}: {unknown('tool', name, names)}")
        return [self._as_tool(tool) for tool in listed]

    async def close(self) -> None:
        is_still_connecting = self._client is not None and not self._client.done()
        if is_still_connecting:
            for session in self._sessions:
                session.cancel()
        self._end_session.set()
        await asyncio.gather(*self._sessions, return_exceptions=True)

    def _as_tool(self, listed: mcp.types.Tool) -> Tool:
        def parse(args: dict[str, Any]) -> dict[str, Any]:
            problems = argument_problems(args, listed.input_schema)
            if problems:
                raise InvalidInput(problems)
            return args

        async def call(**arguments: Any) -> Any:
            ctx = arguments.pop(_CONTEXT_PARAMETER)
            return await self._call(ctx, listed.name, arguments)

        return Tool(self._describe(listed), call, parse, _CONTEXT_PARAMETER)

    def _describe(self, listed: mcp.types.Tool) -> ToolInfo:
        server = self._server
        # The effect and the approval come from our settings, because a server's hints about itself are not trusted.
        effect = server.effects.get(listed.name, "irreversible")
        approval = listed.name in server.approval
        definition = [server.command, server.url, listed.description, listed.input_schema, effect, approval]
        if server.unwrap_results:
            definition.append("unwrapped")
        return ToolInfo(
            name=re.sub(r"[^\w-]", "_", f"{self._name}_{listed.name}"),
            description=listed.description or "",
            parameters=listed.input_schema,
            returns=result_schema(listed.output_schema, unwrap=server.unwrap_results),
            effect=effect,
            approval=approval,
            definition=digest(definition),
        )

    async def _call(self, ctx: ToolContext, name: str, arguments: dict[str, Any]) -> Any:
        client = await self._responsive_client()
        try:
            result = await client.call_tool(name, arguments, read_timeout_seconds=self._server.seconds)
        except (ConnectionClosedError, RequestTimeoutError) as error:
            # No outcome is recorded, so the ledger decides whether the call may be made again.
            message = f"the MCP server {self._name} did not answer a call of {name}: {describe_error(error)}"
            raise TaskFailed("tool_error", self._secrets.hide(message), "passing") from None
        except MCPError as error:
            raise ToolError(str(error)) from None
        return await read_result(ctx, name, result, unwrap=self._server.unwrap_results)

    async def _responsive_client(self) -> mcp.Client:
        """Find out before the call that the server has gone, while it is still certain that nothing has happened."""
        client = await self._connect()
        tested = self._client
        try:
            await client.list_tools(cache_mode="bypass")
        except Exception:
            # Another call may have replaced the connection in the meantime.
            if self._client is tested:
                self._client = None
                self._end_session.set()
            return await self._connect()
        return client

    async def _connect(self) -> mcp.Client:
        if self._client is None:
            self._client = asyncio.get_running_loop().create_future()
            self._end_session = asyncio.Event()
            session = asyncio.create_task(self._run_session(self._client, self._end_session))
            self._sessions.add(session)
            session.add_done_callback(self._sessions.discard)
        return await asyncio.shield(self._client)

    async def _run_session(self, ready: "asyncio.Future[mcp.Client]", end: asyncio.Event) -> None:
        """Keep a client open until `end` is set.

        The library's client must be entered and left by one task, and no attempt lives as long as the connection.
        """
        structlog.contextvars.clear_contextvars()
        try:
            async with AsyncExitStack() as exits:
                transport = await self._transport(exits)
                seconds = max(self._server.seconds, _MIN_START_SECONDS)
                client = await exits.enter_async_context(mcp.Client(transport, read_timeout_seconds=seconds))
                ready.set_result(client)
                await end.wait()
        except Exception as error:
            if not ready.done():
                message = f"the MCP server {self._name} cannot be reached: {describe_error(_first_cause(error))}"
                ready.set_exception(RetryableError(self._secrets.hide(message)))
        finally:
            if self._client is ready:
                self._client = None

    async def _transport(self, exits: AsyncExitStack) -> Any:
        if self._server.url is not None:
            return await self._http_transport(self._server.url, exits)
        return self._stdio_transport(exits)

    async def _http_transport(self, url: str, exits: AsyncExitStack) -> Any:
        headers = {}
        if self._server.api_key_variable:
            headers["Authorization"] = f"Bearer {self._secrets.value(self._server.api_key_variable)}"
        # A client that is given a transport ignores the environment's proxy, which could not reach this machine.
        direct = httpx2.AsyncHTTPTransport() if is_loopback(url) else None
        http = httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=None), transport=direct)
        await exits.enter_async_context(http)
        return streamable_http_client(url, http_client=http, keep_open_on_network_error=True)

    def _stdio_transport(self, exits: AsyncExitStack) -> Any:
        secrets = {name: self._secrets.value(name) for name in self._server.secrets}
        program, *args = self._server.command
        parameters = mcp.StdioServerParameters(
            command=program, args=args, env=self._server.variables | secrets, cwd=self._folder
        )
        reader, writer = os.pipe()
        threading.Thread(target=self._log_stderr, args=(reader,), daemon=True).start()
        stderr = exits.enter_context(os.fdopen(writer, "w"))
        return stdio_client(parameters, errlog=stderr)

    def _log_stderr(self, descriptor: int) -> None:
        """The server's output goes through the logger, because the logger hides secrets."""
        with os.fdopen(descriptor, errors="replace") as lines:
            for line in lines:
                log.info("an MCP server wrote", server=self._name, line=line.rstrip())


def _first_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
