"""toolturn's Python agent. The first argument is `run` or `arun`."""

import asyncio
import sys

from tools import AFTER_CANCEL, MODEL, PROMPT, WEB_SEARCH, click, functions

from toolturn import Agent, Conversation, Result, Stopped, Tool, ToolError

computer = Tool.from_definition({"type": "computer_toolset_20260801"}, lambda _: click())
tools = functions(ToolError, lambda: conversation.cancel())
agent = Agent(model=MODEL, tools=[*tools, computer, WEB_SEARCH])
conversation: Conversation = agent.conversation()


def ask(prompt: str) -> Result:
    try:
        if sys.argv[1] == "arun":
            return asyncio.run(agent.arun(prompt, conversation=conversation))
        return agent.run(prompt, conversation=conversation)
    except Stopped as stopped:
        if stopped.result.stop != "cancelled":
            raise
        return ask(AFTER_CANCEL)


try:
    print("answer", ask(PROMPT).text)
except Stopped as stopped:
    print("stop", stopped.result.stop)
