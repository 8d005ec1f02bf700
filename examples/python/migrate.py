"""From a loop on the official SDK to `Agent`, in steps that can each be shipped.

pip install anthropic
ANTHROPIC_API_KEY=... python examples/python/migrate.py
"""

import json
import time
from typing import Any

from anthropic import Anthropic

from toolturn import Agent, Call, Conversation, Done, Send, Wait, repair, tool

MODEL = "claude-opus-5-5"
QUESTION = "What is the weather in Oslo?"


@tool
def get_weather(city: str) -> str:
    """Get today's weather in a city. Use when the user asks about the weather."""
    return f"5 C and rain in {city}"


def own_loop(client: Anthropic, *, repairs: bool) -> list[Any]:
    """The start. Step 1 is `repairs`: a history that a crash has broken no longer gets a 400."""
    messages: list[Any] = [{"role": "user", "content": QUESTION}]
    tools: list[Any] = [get_weather.definition]
    while True:
        if repairs:
            messages = repair(messages).messages
        reply = client.messages.create(model=MODEL, max_tokens=1024, tools=tools, messages=messages)
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason != "tool_use":
            return messages
        results = [
            {
                "type": "tool_result",
                "tool_use_id": b.id,
                "content": get_weather(str(b.input["city"])),
            }
            for b in reply.content
            if b.type == "tool_use"
        ]
        messages.append({"role": "user", "content": results})


def own_client(client: Anthropic) -> str | None:
    """Step 2: `Conversation` keeps the history, checks input and limits turns. The SDK sends."""
    conversation = Conversation(model=MODEL, tools=[get_weather])
    conversation.say(QUESTION)
    while True:
        match step := conversation.poll():
            case Send():
                for event in client.messages.create(**json.loads(step.body)):
                    conversation.feed_event(step.attempt, event)
                conversation.end(step.attempt)
            case Call():
                conversation.answer(step, get_weather(**step.input))
            case Wait():
                time.sleep(step.seconds or 0)
            case Done():
                return step.text


def agent_loop(messages: list[Any]) -> str | None:
    """Step 3: `Agent` does it all, and takes up the histories that the old loop has saved."""
    agent = Agent(model=MODEL, tools=[get_weather])
    return agent.run("And in Rome?", conversation=agent.conversation(messages)).text


if __name__ == "__main__":
    with Anthropic() as client:
        print("0:", own_loop(client, repairs=False)[-1]["content"][-1].text)
        saved = own_loop(client, repairs=True)
        print("1:", saved[-1]["content"][-1].text)
        print("2:", own_client(client))
    print("3:", agent_loop(saved))
