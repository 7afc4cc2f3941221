"""A real MCP server: over stdio, or over HTTP on the socket whose descriptor is its argument."""

import os
import socket
import sys
from pathlib import Path
from typing import Annotated

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent
from pydantic import Field
from starlette.responses import Response

server = MCPServer("shop")


@server.tool()
def price(item: str) -> dict[str, int]:
    """What an item costs."""
    if item != "tea":
        raise ToolError(f"we have no {item}")
    return {"cents": 250, "pid": os.getpid()}


@server.tool()
def variables() -> dict[str, str]:
    print("the key is", os.environ.get("SHOP_KEY"), file=sys.stderr, flush=True)
    return {name: value for name, value in os.environ.items() if name.startswith(("SHOP", "GOALGRAPH"))}


@server.tool()
def order(log: str, then_die: bool = False) -> str:
    with Path(log).open("a") as file:
        file.write("ordered\n")
    if then_die:
        os._exit(1)
    return "ordered"


@server.tool()
def shelves(count: int) -> list[str]:
    return ["tea", "jam"][:count]


@server.tool()
def stock() -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text="Counted in May.")], structured_content={"tea": 3})


@server.tool()
def owner() -> Annotated[str, Field(pattern=r"^\p{L}+$")]:
    return "Zoë"


@server.tool()
def close_shop() -> str:
    return "closed"


def with_key(app):
    async def guarded(scope, receive, send):
        is_known = scope["type"] != "http" or (b"authorization", b"Bearer shop-key-77") in scope["headers"]
        await (app if is_known else Response(status_code=401))(scope, receive, send)

    return guarded


if __name__ == "__main__":
    if sys.argv[1:]:
        config = uvicorn.Config(with_key(server.streamable_http_app()), log_level="warning")
        uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
    else:
        server.run()
