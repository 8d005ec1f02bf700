"""The whole loop by hand, with nothing but the standard library around `Conversation`.

ANTHROPIC_API_KEY=... python examples/python/by_hand.py
"""

import os
import time
from contextlib import closing
from datetime import datetime
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

from toolturn import Call, Conversation, Done, Send, Wait

BASE_URL = urlsplit(os.environ.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com"))
KEY = os.environ["ANTHROPIC_API_KEY"]

GET_TIME = {
    "name": "get_time",
    "description": "Read the clock. Use when the user asks what time it is.",
    "input_schema": {"type": "object", "properties": {}},
}


def send(conversation: Conversation, step: Send) -> None:
    connect = HTTPSConnection if BASE_URL.scheme == "https" else HTTPConnection
    try:
        with closing(connect(BASE_URL.netloc, timeout=300)) as connection:
            path = BASE_URL.path.rstrip("/") + step.path
            connection.request("POST", path, step.body, {**step.headers, "x-api-key": KEY})
            response = connection.getresponse()
            conversation.begin(step.attempt, response.status, response.getheaders())
            while (chunk := response.read1()) and conversation.feed(step.attempt, chunk):
                show(conversation)
            conversation.end(step.attempt)
    except (OSError, HTTPException) as error:
        conversation.fail(step.attempt, str(error))


def show(conversation: Conversation) -> None:
    for event in conversation.take_events():
        if event.type == "text":
            print(event.text, end="", flush=True)
        elif event.type == "discard":
            print("\n[that reply broke off]")


def run(conversation: Conversation) -> Done:
    while True:
        step = conversation.poll()
        show(conversation)
        match step:
            case Send():
                send(conversation, step)
            case Call(name="get_time"):
                conversation.answer(step, datetime.now().astimezone().isoformat())
            case Wait():  # The pause before a retry.
                time.sleep(step.seconds or 0)
            case Done():
                return step


if __name__ == "__main__":
    conversation = Conversation(model="claude-opus-5-5", tools=[GET_TIME])
    conversation.say("What time is it?")
    done = run(conversation)
    print(f"\n[{done.error.description if done.error else done.stop}]")
