"""One picture from a tool module, and from an MCP server if this is run as a program."""

import io

from PIL import Image, ImageDraw

from goalgraph import tool


def sign():
    picture = Image.new("RGB", (640, 200), "white")
    ImageDraw.Draw(picture).text((30, 60), "Gate 14 is closed", "black", font_size=40)
    picture.save(saved := io.BytesIO(), "PNG")
    return saved.getvalue()


@tool(effect="read", approval=True)
def photograph(ctx) -> str:
    return ctx.show_picture(sign())


if __name__ == "__main__":
    from mcp.server import MCPServer
    from mcp.server.mcpserver import Image as Sent

    server = MCPServer("camera")
    server.tool("snap")(lambda: Sent(data=sign(), format="png"))
    server.run()
