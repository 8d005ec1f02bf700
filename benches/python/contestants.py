"""Each contestant is set up once for a workload, as a function that holds one conversation."""

import base64
import json
from collections.abc import AsyncIterable, Awaitable, Callable
from functools import partial
from typing import Any

import orjson
from mock_api import Mock

import toolturn

Converse = Callable[[], str | Awaitable[str | None] | None]
MODEL, PROMPT = "claude-opus-5-5", "Do the job."
MAX_TURNS = 10_000


def with_toolturn(
    mock: Mock, *, is_async: bool, through_httpx: bool, is_shared: bool = False
) -> Converse:
    def transport(request: toolturn.Request) -> toolturn.Response:
        return toolturn.Response(200, mock.headers, mock.respond(request.body))

    async def atransport(request: toolturn.Request) -> toolturn.Response:
        return transport(request)

    def wrap(result: Any) -> Any:
        return toolturn.Image(result, "image/png") if work.image else result

    def show(event: Any) -> None:
        if event.type == shown:
            mock.shown.append(event.text)

    def save(conversation: toolturn.Conversation) -> None:
        mock.saves += bool(conversation.snapshot())

    async def converse() -> str | None:
        return (await agent.arun(PROMPT, **options)).text

    work = mock.work
    shown = "text" if work.follows == "text" else "call_input"
    options = {
        "on_event": show if work.follows else None,
        "checkpoint": save if work.saves else None,
    }
    if through_httpx:
        route = {"http_client": mock.http_client(is_async)}
    else:
        route = {"transport": atransport if is_async else transport}
    tools = mock.tools(is_async, wrap)
    agent = toolturn.Agent(model=MODEL, tools=tools, max_turns=MAX_TURNS, **mock.access, **route)
    if is_shared:
        return lambda: agent.run(PROMPT, conversation=agent.conversation(), **options).text
    return converse if is_async else lambda: agent.run(PROMPT, **options).text


def with_official(mock: Mock, *, is_async: bool) -> Converse:
    import anthropic

    def wrap(result: Any) -> Any:
        if work.image:
            data = base64.b64encode(result).decode()
            source = {"type": "base64", "media_type": "image/png", "data": data}
            return [{"type": "image", "source": source}]
        return json.dumps(result) if work.structured else result

    work = mock.work
    kind = anthropic.AsyncAnthropic if is_async else anthropic.Anthropic
    client = kind(**mock.access, http_client=mock.http_client(is_async))
    decorate = anthropic.beta_async_tool if is_async else anthropic.beta_tool
    start = partial(
        client.beta.messages.tool_runner,
        model=MODEL,
        max_tokens=16_000,
        tools=[decorate(function) for function in mock.tools(is_async, wrap)],
        messages=[{"role": "user", "content": PROMPT}],
        max_iterations=MAX_TURNS,
        stream=work.streams,
    )

    def show(event: Any) -> None:
        if event.type == "text" and work.follows == "text":
            mock.shown.append(event.text)
        elif event.type == "input_json" and work.follows == "input":
            # Its snapshot leaves out a string until that is whole.
            mock.shown[:] = [event.snapshot.get("text", "")]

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


def with_pydantic_ai(mock: Mock) -> Converse | None:
    import anthropic
    import pydantic_ai
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    work = mock.work
    if work.follows == "input":
        return None  # It gives only the raw pieces of JSON.
    client = anthropic.AsyncAnthropic(**mock.access, http_client=mock.http_client(is_async=True))
    model = AnthropicModel(MODEL, provider=AnthropicProvider(anthropic_client=client))
    agent = pydantic_ai.Agent(
        model, tools=mock.tools(is_async=True), model_settings={"max_tokens": 16_000}
    )

    async def show(_: object, events: AsyncIterable[Any]) -> None:
        async for event in events:
            if work.follows and event.event_kind == "part_start":
                mock.shown.append(event.part.content)
            elif work.follows and event.event_kind == "part_delta":
                mock.shown.append(event.delta.content_delta)

    async def converse() -> str:
        limits = pydantic_ai.UsageLimits(request_limit=MAX_TURNS)
        handler = show if work.streams else None
        return (await agent.run(PROMPT, usage_limits=limits, event_stream_handler=handler)).output

    return converse


def with_bare_loop(mock: Mock) -> Converse | None:
    """Checks nothing and handles no error."""
    work = mock.work
    if work.follows == "input":
        return None
    functions = {function.__name__: function for function in mock.tools(is_async=False)}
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
                        mock.shown.append(pieces[-1])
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
            chunks = mock.respond(orjson.dumps({**request, "messages": messages}))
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


CONTESTANTS: dict[str, Callable[[Mock], Converse | None]] = {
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
