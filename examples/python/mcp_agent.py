"""An agent with the tools of an MCP server, which it starts over stdio.

    python mcp_agent.py PROMPT COMMAND [ARGUMENT...]

It reads ANTHROPIC_API_KEY, and asks before each call. ALLOW=a,b offers only those tools.
"""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters

from toolturn import Agent
from toolturn.mcp import mcp_tools


async def main(prompt: str, command: str, *arguments: str) -> None:
    allow = os.environ["ALLOW"].split(",") if "ALLOW" in os.environ else None
    async with Client(StdioServerParameters(command=command, args=list(arguments))) as client:
        tools = await mcp_tools(client, prefix="mcp", allow=allow, approval=True)
        agent = Agent(model="claude-opus-5-5", tools=tools)

        result = await agent.arun(prompt)
        while result.stop == "needs_approval":
            conversation = result.conversation
            for call in conversation.pending:
                question = f"Allow {call.name} {call.raw_input}? [y/N]\n"
                if await asyncio.to_thread(input, question) == "y":
                    conversation.approve(call)
                else:
                    conversation.deny(call, "The user said no.")
            result = await agent.arun(conversation=conversation)
        print(result.text)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    asyncio.run(main(*sys.argv[1:]))
