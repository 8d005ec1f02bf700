"""The tool runner of Anthropic's Python SDK."""

import asyncio
import os
import sys
from typing import Any

from anthropic import AsyncAnthropic, beta_async_tool
from anthropic.tools import ToolError
from anthropic.tools.computer import BetaAsyncAbstractComputerToolset20260801
from anthropic.types.beta import BetaMessage
from tools import AFTER_CANCEL, MODEL, PROMPT, WEB_SEARCH, click, functions


class Computer(BetaAsyncAbstractComputerToolset20260801):
    async def left_click(self, context: object, input: object) -> str:
        return click()


async def converse() -> BetaMessage:
    own = functions(ToolError, lambda: run.cancel())
    tools: list[Any] = [*map(beta_async_tool, own), Computer(), WEB_SEARCH]
    client = AsyncAnthropic(base_url=os.environ["ANTHROPIC_BASE_URL"])
    # The runner would make a thread of its own. This one keeps the history after a cancel.
    thread = client.beta.messages.thread(model=MODEL, max_tokens=16_000, tools=tools)

    async def ask(prompt: str) -> BetaMessage:
        thread.append({"role": "user", "content": prompt})
        return await thread.tool_runner(stream="stream" in sys.argv).until_done()

    run = asyncio.create_task(ask(PROMPT))
    try:
        return await run
    except asyncio.CancelledError:
        return await ask(AFTER_CANCEL)


try:
    reply = asyncio.run(converse())
    if reply.stop_reason == "end_turn":
        print("answer", "".join(block.text for block in reply.content if block.type == "text"))
    else:
        print("stop", reply.stop_reason)
except Exception as error:
    print("stop", repr(error))
