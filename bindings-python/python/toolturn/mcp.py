"""The tools of an MCP server, through a client of the official SDK. Needs the extra `mcp`."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mcp import Client, ClientSession
from mcp.types import PaginatedRequestParams

from ._content import ToolResult
from ._context import ToolContext
from ._errors import OptionError, ToolError, describe
from ._native import mcp_arguments, mcp_failure, mcp_output
from ._native import mcp_tools as map_tools
from ._tools import Tool, ToolFlags

if TYPE_CHECKING:
    from pydantic import BaseModel
    from typing_extensions import Unpack

__all__ = ["mcp_tools"]

_MAX_PAGES = 1000


async def mcp_tools(
    session: Client | ClientSession,
    *,
    prefix: str = "",
    allow: Sequence[str] | None = None,
    **flags: Unpack[ToolFlags],
) -> list[Tool]:
    """Lists the server's tools, once. Use them with `arun` or `astream`, on this event loop.

    `prefix` starts each name. `allow` keeps only the tools with these names on the server. Each
    tool gets `flags` and no others, whatever the server hints.
    """
    if isinstance(allow, str):
        raise OptionError("`allow` must be a list of names, not one name")
    listed = json.dumps(await _list_all(session))
    mapped = json.loads(map_tools(listed, prefix, None if allow is None else list(allow)))
    return [_served(session, tool, flags) for tool in mapped]


async def _list_all(session: Client | ClientSession) -> list[dict[str, Any]]:
    pages = session.session if isinstance(session, Client) else session
    tools: list[dict[str, Any]] = []
    cursor = None
    for _ in range(_MAX_PAGES):
        page = await pages.list_tools(params=PaginatedRequestParams(cursor=cursor))
        tools += map(_wire, page.tools)
        if (cursor := page.next_cursor) is None:
            return tools
    raise OptionError(f"the MCP server's list of tools does not end within {_MAX_PAGES} pages")


def _served(session: Client | ClientSession, tool: dict[str, Any], flags: ToolFlags) -> Tool:
    loop = asyncio.get_running_loop()

    async def run(_: object, context: ToolContext) -> ToolResult:
        # Waiting for the session's loop could hang: a blocking `run` may be holding it.
        if asyncio.get_running_loop() is not loop:
            raise ToolError("An MCP tool needs `arun` or `astream`, on its session's event loop.")
        arguments = json.loads(mcp_arguments(context.call.raw_input, tool["keys"]))
        try:
            result = await session.call_tool(tool["mcp_name"], arguments)
        except Exception as error:
            return ToolResult(mcp_failure(describe(error)), is_error=True, exception=error)
        output = json.loads(mcp_output(json.dumps(_wire(result))))
        return ToolResult(output["parts"], output["is_error"])

    return Tool(tool["name"], tool["description"], tool["input_schema"], run, **flags)


def _wire(message: BaseModel) -> dict[str, Any]:
    return message.model_dump(mode="json", by_alias=True)
