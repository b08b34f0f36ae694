"""A real MCP server, made with the official SDK. With an argument, it serves HTTP on that socket."""

import os
import socket
import sys

import anyio
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("shop", log_level="CRITICAL")


@server.tool()
def price(name: str, count: int = 1) -> str:
    """The price of a thing."""
    if name != "tea":
        raise ToolError(f"We have no {name}")
    return f"{count} tea: ${3 * count}"


@server.tool()
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool(name="header.get")
def header(name: str, context: Context) -> str:
    return context.request_context.request.headers.get(name, "unset")


@server.tool()
def pid() -> int:
    return os.getpid()


@server.tool()
async def hang() -> None:
    await anyio.sleep_forever()


@server.tool()
def crash() -> None:
    os._exit(1)


if __name__ == "__main__":
    if sys.argv[1:]:
        import uvicorn

        app = server.sse_app() if sys.argv[2:] == ["sse"] else server.streamable_http_app()
        config = uvicorn.Config(app, log_level="critical")
        uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
    else:
        server.run()
