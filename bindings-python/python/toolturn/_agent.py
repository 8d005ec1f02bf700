"""The runner's public face."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Callable, Generator, Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypedDict

from ._content import Body, Deferred, ToolResult
from ._conversation import Conversation, new_machine
from ._errors import OptionError, ToolError, describe
from ._http import OwnClient, SharedClients
from ._native import Config, Endpoint, Machine
from ._options import Prepared
from ._run_sync import SyncRun
from ._threads import aresolve, in_thread, resolve, until_cancelled
from ._tools import Tool, is_async
from ._transport import Request, Response, Transport, as_response

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ._context import ToolContext
    from ._events import Event
    from ._history import Messages
    from ._options import Options
    from ._result import Result
    from ._steps import Send
    from .otel import OpenTelemetry


class RunOptions(TypedDict, total=False):
    """What `run`, `arun`, `stream` and `astream` take beside the prompt."""

    conversation: Conversation | None
    """The conversation to continue. With no prompt, it is resumed."""
    on_event: Callable[[Event], object] | None
    context: object
    """Reaches tools as `ToolContext.context`, and nothing else."""
    parent: ToolContext | None
    """In a sub-agent, the calling tool's context: its run is charged, and cancels this one."""
    checkpoint: Callable[[Conversation], object] | None
    """Saves the conversation before tools start and after results. If it raises, no tool starts."""


class Agent:
    """Options, tools and a transport. Immutable, and shareable between threads and tasks.

    A run sends each request with `send` or `asend` and runs each tool with `call` or `acall`. They
    work on their own too, and a subclass can wrap them.
    """

    __slots__ = (
        "__weakref__",
        "_access",
        "_config",
        "_endpoint",
        "_given",
        "_options",
        "_telemetry",
        "_transport",
    )

    def __init__(
        self,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        http_client: Any = None,
        transport: Transport | None = None,
        tool_threads: bool = False,
        telemetry: OpenTelemetry | None = None,
        **options: Unpack[Options],
    ) -> None:
        """`base_url` and `api_key` default to the official SDK's environment variables.

        `http_client` is a client of httpx2 or httpx, and `transport` any function from a `Request`
        to a `Response`. With `tool_threads`, `run` runs plain functions side by side, on threads.
        """
        if transport is not None and (http_client is not None or not callable(transport)):
            raise OptionError(
                "`transport` must be a function, and stands in place of `http_client`"
            )
        if telemetry is not None and not hasattr(telemetry, "_trace"):
            raise OptionError("`telemetry` must be a `toolturn.otel.OpenTelemetry`")
        self._telemetry = telemetry
        if isinstance(tools := options.get("tools"), Iterator):
            options["tools"] = list(tools)
        platform = getattr(transport, "platform", None)
        implied = {"platform": platform} if isinstance(platform, str) else {}
        self._options = Prepared({**implied, **options}, runs_tools=True)
        self._config = Config(self._options.json)
        if transport is not None:
            self._transport = transport
        else:
            self._transport = SharedClients() if http_client is None else OwnClient(http_client)
        self._given: dict[str, Any] = {**options, "tool_threads": tool_threads}
        self._access: dict[str, Any] = {
            "base_url": base_url,
            "api_key": api_key,
            "http_client": http_client,
            "transport": transport,
            "telemetry": telemetry,
        }
        self._endpoint: Endpoint | None = None
        try:
            self._endpoint = Endpoint(self._config, base_url, api_key)
        except OptionError:
            # Only a missing key can wait: a conversation can be restored and read without one.
            keyless = Endpoint(self._config, base_url, api_key or "")
            self._endpoint = None if transport is None else keyless

    @property
    def model(self) -> str:
        return str(self._given["model"])

    @property
    def tools(self) -> Mapping[str, Tool]:
        """The tools that run here, by name."""
        return MappingProxyType(self._options.tools)

    @property
    def options(self) -> Mapping[str, Any]:
        """The options that the agent was made with, less its key, base URL and transport."""
        return MappingProxyType(self._given)

    def with_options(self, **changes: Any) -> Self:
        """An agent like this one, but for these arguments."""
        return type(self)(**{**self._access, **self._given, **changes})

    def conversation(self, messages: Messages | None = None) -> Conversation:
        """An empty conversation, or one that starts from an existing history."""
        return Conversation._of(new_machine(self._config, messages), self._options)

    def restore(self, snapshot: bytes) -> Conversation:
        """A saved conversation, under this agent's options and policy."""
        return Conversation._of(Machine.restore(self._config, snapshot), self._options)

    # Whole runs

    def run(self, prompt: Body | None = None, **options: Unpack[RunOptions]) -> Result:
        """Runs until an answer, or until calls wait for the host. Other stops raise `Stopped`."""
        run = SyncRun(self, prompt, False, **options)
        for _ in run.events():
            pass
        return run.outcome()

    def stream(self, prompt: Body | None = None, **options: Unpack[RunOptions]) -> Generator[Event]:
        """Like `run`, but yields the events. The last is `done`. Closing it cancels the run."""
        return SyncRun(self, prompt, True, **options).events()

    async def arun(self, prompt: Body | None = None, **options: Unpack[RunOptions]) -> Result:
        """Like `run`, on asyncio. Async tools run as tasks, and plain ones on threads."""
        from ._run_async import AsyncRun

        run = AsyncRun(self, prompt, False, **options)
        async for _ in run.events():
            pass
        return run.outcome()

    def astream(
        self, prompt: Body | None = None, **options: Unpack[RunOptions]
    ) -> AsyncGenerator[Event]:
        """Like `stream`, on asyncio."""
        from ._run_async import AsyncRun

        return AsyncRun(self, prompt, True, **options).stream()

    # One request

    def send(self, step: Send, timeout: float | None = None) -> Response:
        """Sends one request, once, with base URL and key. The caller reads and closes it."""
        return as_response(self._transport(self._request(step, timeout)))

    async def asend(self, step: Send, timeout: float | None = None) -> Response:
        """Like `send`, on asyncio. A transport that is not async runs on a thread."""
        request = self._request(step, timeout)
        if asend := getattr(self._transport, "asend", None):
            return as_response(await asend(request))
        send = self._transport
        returned = send(request) if is_async(send) else await in_thread(send, request)
        return as_response(await aresolve(returned))

    def _request(self, step: Send, timeout: float | None) -> Request:
        endpoint, headers = self._reach(), dict(step.headers)
        if credentials := endpoint.credentials():
            headers[credentials[0]] = credentials[1]
        return Request(endpoint.url(step.path), step.path, headers, step.body, timeout)

    def _reach(self) -> Endpoint:
        access = self._access
        return self._endpoint or Endpoint(self._config, access["base_url"], access["api_key"])

    # One call

    def call(self, context: ToolContext) -> ToolResult | Deferred:
        """Runs the tool for `context.call` on this thread. An exception is an error result."""
        try:
            return _result(resolve(self.tool_for(context).invoke(context), context))
        except Exception as error:
            return _failure(error)

    async def acall(self, context: ToolContext) -> ToolResult | Deferred:
        """Like `call`, on asyncio. A plain function runs on a thread."""
        try:
            tool = self.tool_for(context)
            returned = (
                tool.invoke(context) if tool.is_async else await in_thread(tool.invoke, context)
            )
            if hasattr(returned, "__await__"):
                returned = await until_cancelled(returned, context)
            return _result(returned)
        except Exception as error:
            return _failure(error)

    def tool_for(self, context: ToolContext) -> Tool:
        """The tool that serves `context.call`."""
        name = context.call._tool_name
        tools = context.conversation._tools if context.conversation else self._options.tools
        if name not in tools:
            raise OptionError(f"the tool `{name}` has no handler")
        return tools[name]

    def __repr__(self) -> str:
        return f"{type(self).__name__}(model={self.model!r}, tools={list(self.tools)})"


def _result(returned: object) -> ToolResult | Deferred:
    if isinstance(returned, Deferred):
        return returned
    try:
        return ToolResult.of(returned)
    except (TypeError, ValueError, RecursionError) as error:
        raise ToolError(f"The tool ran, but its result cannot be sent: {error}") from error


def _failure(error: Exception) -> ToolResult:
    return ToolResult(describe(error), is_error=True, exception=error)
