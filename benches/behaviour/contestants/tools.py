"""The tools that the Python contestants share."""

import asyncio
from collections.abc import Callable, Coroutine

MODEL = "claude-opus-5-5"
PROMPT, AFTER_CANCEL = "Where is my order?", "Go on."
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search"}


def click() -> str:
    print("ran click")
    return "Clicked."


def functions(
    error: type[Exception], cancel: Callable[[], object]
) -> list[Callable[..., Coroutine[object, object, str]]]:
    """`error` is the library's exception for the model to read, and `cancel` stops its run."""

    async def get_order(id: int) -> str:
        """A tool."""
        print("ran get_order", id)
        return f"Order {id} has shipped."

    async def fail() -> str:
        """A tool."""
        print("ran fail")
        raise error("")

    async def dump() -> str:
        """A tool."""
        print("ran dump")
        return "log line.\n" * 500_000

    async def clip() -> str:
        """A tool."""
        print("ran clip")
        return "Thanks \ud83d"

    async def hang() -> str:
        """A tool."""
        print("ran hang")
        await asyncio.sleep(0.3)
        cancel()
        return await asyncio.Future()

    return [get_order, fail, dump, clip, hang]
