"""pydantic-ai."""

import asyncio
import os
import sys
from collections.abc import AsyncIterable

from pydantic_ai import Agent, AgentRunResult, CancellationToken, RunCancelled, Tool, ToolFailed
from pydantic_ai.capabilities import NativeTool
from pydantic_ai.computer_use import COMPUTER_KIND, ComputerContent, ComputerToolAction
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.native_tools import ComputerTool, WebSearchTool
from pydantic_ai.providers.anthropic import AnthropicProvider
from tools import AFTER_CANCEL, MODEL, PROMPT, click, functions


async def computer(actions: list[ComputerToolAction]) -> ComputerContent:
    """A tool."""
    return [click()]


async def follow(_: object, events: AsyncIterable[object]) -> None:
    async for _ in events:
        pass


async def converse() -> AgentRunResult[str]:
    token = CancellationToken()
    agent = Agent(
        AnthropicModel(
            MODEL, provider=AnthropicProvider(base_url=os.environ["ANTHROPIC_BASE_URL"])
        ),
        tools=[*functions(ToolFailed, token.cancel), Tool(computer, tool_kind=COMPUTER_KIND)],
        capabilities=[NativeTool(ComputerTool(display_size=(8, 8))), NativeTool(WebSearchTool())],
    )
    handler = follow if "stream" in sys.argv else None
    try:
        return await agent.run(PROMPT, cancellation_token=token, event_stream_handler=handler)
    except RunCancelled as cancelled:
        return await agent.run(AFTER_CANCEL, message_history=cancelled.all_messages())


try:
    result = asyncio.run(converse())
    if result.response.finish_reason == "stop":
        print("answer", result.output)
    else:
        print("stop", result.response.finish_reason)
except Exception as error:
    print("stop", repr(error))
