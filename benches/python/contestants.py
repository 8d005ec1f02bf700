"""Each contestant is set up once for a workload, as a function that holds one conversation."""

from collections.abc import AsyncIterable, Awaitable, Callable
from functools import partial
from typing import Any

import anthropic
import orjson
import pydantic_ai
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from workloads import MODEL, PROMPT, Workload

import toolturn

Converse = Callable[[], str | Awaitable[str | None] | None]
# The mock answers before any name is looked up.
ACCESS = {"api_key": "dummy", "base_url": "http://127.0.0.1"}
MAX_TURNS = 200


def with_toolturn(
    work: Workload, *, is_async: bool, through_httpx: bool, is_shared: bool = False
) -> Converse:
    def transport(request: toolturn.Request) -> toolturn.Response:
        return toolturn.Response(200, work.headers, work.respond(request.body))

    async def atransport(request: toolturn.Request) -> toolturn.Response:
        return transport(request)

    def show(event: Any) -> None:
        if event.type == shown:
            work.shown.append(event.text)

    async def converse() -> str | None:
        return (await agent.arun(PROMPT, on_event=listener)).text

    shown = "text" if work.follows == "text" else "call_input"
    listener = show if work.follows else None
    if through_httpx:
        route = {"http_client": work.http_client(is_async)}
    else:
        route = {"transport": atransport if is_async else transport}
    tools = work.tools(is_async)
    agent = toolturn.Agent(model=MODEL, tools=tools, max_turns=MAX_TURNS, **ACCESS, **route)
    if is_shared:
        return lambda: agent.run(PROMPT, on_event=listener, conversation=agent.conversation()).text
    return converse if is_async else lambda: agent.run(PROMPT, on_event=listener).text


def with_official(work: Workload, *, is_async: bool) -> Converse:
    kind = anthropic.AsyncAnthropic if is_async else anthropic.Anthropic
    client = kind(**ACCESS, http_client=work.http_client(is_async))
    decorate = anthropic.beta_async_tool if is_async else anthropic.beta_tool
    start = partial(
        client.beta.messages.tool_runner,
        model=MODEL,
        max_tokens=16_000,
        tools=[decorate(function) for function in work.tools(is_async)],
        messages=[{"role": "user", "content": PROMPT}],
        max_iterations=MAX_TURNS,
        stream=work.streams,
    )

    def show(event: Any) -> None:
        if event.type == "text" and work.follows == "text":
            work.shown.append(event.text)
        elif event.type == "input_json" and work.follows == "input":
            # Its snapshot leaves out a string until that is whole.
            work.shown[:] = [event.snapshot.get("text", "")]

    def converse() -> str:
        runner = start()
        for stream in runner if work.follows else ():
            for event in stream:
                show(event)
        return runner.until_done().content[-1].text

    async def aconverse() -> str:
        runner = start()
        if work.follows:
            async for stream in runner:
                async for event in stream:
                    show(event)
        return (await runner.until_done()).content[-1].text

    return aconverse if is_async else converse


def with_pydantic_ai(work: Workload) -> Converse | None:
    if work.follows == "input":
        return None  # It gives only the raw pieces of JSON.
    client = anthropic.AsyncAnthropic(**ACCESS, http_client=work.http_client(is_async=True))
    model = AnthropicModel(MODEL, provider=AnthropicProvider(anthropic_client=client))
    agent = pydantic_ai.Agent(
        model, tools=work.tools(is_async=True), model_settings={"max_tokens": 16_000}
    )

    async def show(_: object, events: AsyncIterable[Any]) -> None:
        async for event in events:
            if work.follows and event.event_kind == "part_start":
                work.shown.append(event.part.content)
            elif work.follows and event.event_kind == "part_delta":
                work.shown.append(event.delta.content_delta)

    async def converse() -> str:
        limits = pydantic_ai.UsageLimits(request_limit=MAX_TURNS)
        handler = show if work.streams else None
        return (await agent.run(PROMPT, usage_limits=limits, event_stream_handler=handler)).output

    return converse


def with_bare_loop(work: Workload) -> Converse | None:
    """Checks nothing and handles no error."""
    if work.follows == "input":
        return None
    functions = {function.__name__: function for function in work.tools(is_async=False)}
    tools = [toolturn.tool(function).definition for function in functions.values()]
    request = {"model": MODEL, "max_tokens": 16_000, "stream": work.streams, "tools": tools}

    def read_stream(chunks: list[bytes]) -> list[Any]:
        blocks, pieces, rest = [], [], b""
        for chunk in chunks:
            *lines, rest = (rest + chunk).split(b"\n")
            for line in lines:
                if not line.startswith(b"data: "):
                    continue
                event = orjson.loads(line[6:])
                if event["type"] == "content_block_delta":
                    delta = event["delta"]
                    pieces.append(delta["text"] if "text" in delta else delta["partial_json"])
                    if work.follows:
                        work.shown.append(pieces[-1])
                elif event["type"] == "content_block_start":
                    blocks.append(event["content_block"])
                elif event["type"] == "content_block_stop":
                    block, whole, pieces = blocks[-1], "".join(pieces), []
                    block.update(
                        {"text": whole} if "text" in block else {"input": orjson.loads(whole)}
                    )
        return blocks

    def converse() -> str:
        messages: list[Any] = [{"role": "user", "content": PROMPT}]
        while True:
            chunks = work.respond(orjson.dumps({**request, "messages": messages}))
            blocks = (
                read_stream(chunks) if work.streams else orjson.loads(b"".join(chunks))["content"]
            )
            results = [
                {
                    "type": "tool_result",
                    "tool_use_id": b["id"],
                    "content": functions[b["name"]](**b["input"]),
                }
                for b in blocks
                if b["type"] == "tool_use"
            ]
            if not results:
                return blocks[-1]["text"]
            messages += (
                {"role": "assistant", "content": blocks},
                {"role": "user", "content": results},
            )

    return converse


CONTESTANTS: dict[str, Callable[[Workload], Converse | None]] = {
    "toolturn run, transport": partial(with_toolturn, is_async=False, through_httpx=False),
    "toolturn run, httpx2": partial(with_toolturn, is_async=False, through_httpx=True),
    "toolturn run, httpx2, conversation": partial(
        with_toolturn, is_async=False, through_httpx=True, is_shared=True
    ),
    "toolturn arun, transport": partial(with_toolturn, is_async=True, through_httpx=False),
    "toolturn arun, httpx2": partial(with_toolturn, is_async=True, through_httpx=True),
    "tool_runner": partial(with_official, is_async=False),
    "tool_runner, async": partial(with_official, is_async=True),
    "pydantic-ai": with_pydantic_ai,
    "bare orjson loop": with_bare_loop,
}
