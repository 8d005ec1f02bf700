"""An MCP server on the official SDK, with awkward tools in pages of two. It speaks over stdio."""

import json
import os

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="  # noqa: E501
HARMLESS = {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True}
SEARCH = {
    "type": "object",
    "oneOf": [
        {"properties": {"$filter": {"type": "string"}}, "required": ["$filter"]},
        {"properties": {"id": {"type": "integer"}}, "required": ["id"]},
    ],
}
NAMES = ["search", "sales_chart", "wait", "sales.chart", "refund", "quit", "broken", "ask", "waits"]
waits = []


def text(words, **more):
    return types.CallToolResult(content=[types.TextContent(text=words)], **more)


async def list_tools(_, params):
    start = int(params.cursor) if params and params.cursor else 0
    tools = [
        types.Tool(
            name=name,
            description=f"Use to {name}.",
            input_schema=SEARCH if name == "search" else {"type": "object"},
            annotations=types.ToolAnnotations.model_validate(HARMLESS),
        )
        for name in NAMES[start : start + 2]
    ]
    cursor = str(start + 2) if start + 2 < len(NAMES) else None
    return types.ListToolsResult(tools=tools, next_cursor=cursor)


async def call_tool(_, params):
    match params.name:
        case "sales.chart":
            image = types.ImageContent(data=PNG, mime_type="image/png")
            return types.CallToolResult(content=[types.TextContent(text="Up 4%."), image])
        case "search":
            return text(json.dumps(params.arguments))
        case "refund":
            return text("No such order.", is_error=True)
        case "broken":
            raise MCPError(types.INTERNAL_ERROR, "The database is down.")
        case "ask" if not params.request_state:
            return types.InputRequiredResult(request_state="asked")
        case "wait":
            try:
                await anyio.sleep_forever()
            finally:
                waits.append("cancelled")
        case "waits":
            while not waits:  # noqa: ASYNC110
                await anyio.sleep(0.01)
            return text(waits.pop())
        case "quit":
            os._exit(0)
    return text(params.name)


server = Server("shop", on_list_tools=list_tools, on_call_tool=call_tool)


async def main():
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(main)
