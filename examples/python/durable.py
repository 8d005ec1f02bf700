"""The invoice assistant on Temporal. Stop any worker, or the chat, and the conversation goes on.

temporal server start-dev
ANTHROPIC_API_KEY=... python examples/python/durable.py worker    # as many as you like
python examples/python/durable.py chat ada

TEMPORAL_ADDRESS names a server other than the local one.
"""

import asyncio
import os
import sys

from invoices import get_invoice, pay_invoice
from temporalio.client import Client
from temporalio.worker import Worker

from toolturn import Agent, Stopped
from toolturn.temporal import AgentPlugin, DurableConversation

QUEUE = "invoices"


async def work(client: Client) -> None:
    agent = Agent(model="claude-opus-5-5", tools=[get_invoice, pay_invoice])
    await Worker(client, task_queue=QUEUE, plugins=[AgentPlugin(agent)]).run()


async def chat(client: Client, user: str) -> None:
    conversation = DurableConversation(client, f"invoices-{user}", task_queue=QUEUE)
    while prompt := await ask("> "):
        try:
            result = await conversation.run(prompt)
            while result.stop == "needs_approval":
                call = result.pending[0]
                if await ask(f"Allow {call.name} {call.raw_input}? [y/n] ") == "y":
                    await conversation.approve(call)
                else:
                    await conversation.deny(call, "The user said no.")
                result = await conversation.result()
            print(result.text)
        except Stopped as stopped:
            print(stopped)


async def ask(question: str) -> str:
    print(question, end="", flush=True)
    return (await asyncio.to_thread(sys.stdin.readline)).strip()


async def main() -> None:
    address = os.environ.get("TEMPORAL_ADDRESS", "127.0.0.1:7233")
    match sys.argv[1:]:
        case ["worker"]:
            await work(await Client.connect(address))
        case ["chat", user]:
            await chat(await Client.connect(address), user)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    asyncio.run(main())
