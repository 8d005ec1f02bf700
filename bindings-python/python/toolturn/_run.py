"""What a blocking run and an async one share: all but waiting.

The core decides. A run polls it, starts what it asks for, and sleeps until something comes back.
Tools and the reader of a response report straight to the core, so a result is kept however the run
ends. Only a response's end waits its turn, so that a listener sees a reply before it counts.
"""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Any, TypeAlias

from ._content import Body, Deferred, ToolResult, parts
from ._context import ToolContext
from ._conversation import Conversation, header_list
from ._errors import OptionError, StateError, Stopped, describe
from ._events import DoneEvent, Event
from ._result import Result, Usage, call_of, result_of
from ._steps import Send, send_of
from ._transport import Response

if TYPE_CHECKING:
    from ._agent import Agent
    from ._native import _CallFields, _ResultFields
    from ._tools import Tool
    from .otel import RunTrace

Ending: TypeAlias = Exception | None
"""Why a response broke off, if it did."""

READ_AHEAD = 64
"""How many chunks a reader may be ahead of the listener."""

_LONGEST_SLEEP_MS = 500
"""A reader may feed the core without waking the run, but only a poll starts timing a silence."""

_TIMEOUT_MARGIN = 1.0
"""Seconds by which a transport's timeout follows the core's, which names the cause better."""


def sleep_seconds(wait_ms: int | None) -> float:
    return (_LONGEST_SLEEP_MS if wait_ms is None else min(wait_ms, _LONGEST_SLEEP_MS)) / 1000


class Run:
    """One run of an agent on a conversation."""

    def __init__(
        self,
        agent: Agent,
        prompt: Body | None,
        streams: bool,
        *,
        conversation: Conversation | None = None,
        on_event: Callable[[Event], object] | None = None,
        context: object = None,
        parent: ToolContext | None = None,
        checkpoint: Callable[[Conversation], object] | None = None,
    ) -> None:
        if not isinstance(conversation, Conversation | None):
            kind = type(conversation).__name__
            raise OptionError(
                f"`conversation` must be a Conversation, not {kind}: use `agent.conversation`"
            )
        self.agent, self.prompt, self.streams = agent, prompt, streams
        self.conversation = conversation or agent.conversation()
        self.machine = self.conversation._machine
        self.on_event, self.context, self.parent = on_event, context, parent
        self.checkpoint = checkpoint
        self.trace = agent._telemetry._trace(agent, self.machine) if agent._telemetry else None
        self.doer: Agent | RunTrace = self.trace or agent
        """Sends the requests and runs the tools."""
        if self.trace:
            self.on_event = self.trace.listener(on_event)
        self.is_shared = bool(conversation or parent or checkpoint)
        """Whether someone else has a hold on the conversation, and so may cancel it."""
        self.listens = streams or self.on_event is not None
        self.endings: deque[tuple[int, Ending]] = deque()
        self.unsent: Send | None = None
        """A request goes out at the `wait` that follows it, which says how long it may take."""
        self.running: dict[int, ToolContext] = {}
        self.exceptions: dict[str, BaseException] = {}
        self.fatal: BaseException | None = None
        """What another thread or task met that the run itself must raise."""
        self._result: Result | None = None
        self._complaint: str | None = None
        self._outputs: list[object] = []
        """The validated `output`, which may be `None`, once there is one."""
        self._leave_parent: Callable[[], object] | None = None

    def wake(self, *, cancelled: bool = False, interrupted: bool = False) -> None:
        """Has the run poll again. Safe from any thread."""
        raise NotImplementedError

    def stop_reader(self) -> None:
        """Stops reading the latest response."""
        raise NotImplementedError

    def review(self, context: ToolContext) -> None:
        """Asks the tool's approval function, and passes its verdict to `decide`."""
        raise NotImplementedError

    def advance(self) -> tuple[str, Any, Sequence[Event] | None]:
        """The next step's kind and data, and the events that come with it."""
        if self.fatal:
            raise self.fatal
        while self.endings:
            if self.listens and (events := self.machine.take_events()):
                return "events", None, events
            self.end(*self.endings.popleft())
        kind, data, events = self.machine.advance()
        if kind == "done" and data[2] and not self._accepts(data[2]):
            return "events", None, events
        return kind, data, events

    def obey(self, kind: str, data: Any) -> None:
        """Takes the steps that need no waiting."""
        if kind in ("send", "abort_attempt"):
            self.stop_reader()
            self.unsent = send_of(data) if kind == "send" else None
        elif kind == "abort_call":
            self.signal(data)
        elif kind == "review":
            self.review(self.context_for(data))

    # The start and the end

    def start(self) -> None:
        agent, conversation = self.agent, self.conversation
        prompt = None if self.prompt is None else parts(self.prompt)
        listens, saves = self.listens, self.checkpoint is not None
        with self.trace.starting(prompt) if self.trace else nullcontext():
            self.machine.start_run(self, agent._config, agent._reach(), prompt, listens, saves)
        if conversation._origin is not agent._options:
            conversation._set_up(self.machine, agent._options)
        if self.parent:
            self._leave_parent = self.parent.on_cancel(conversation.cancel)

    def finish(self, fields: _ResultFields) -> DoneEvent:
        """The core has said `done`, and has released the conversation."""
        result = self._result = result_of(Result, fields, self.conversation)
        result.exceptions, self._complaint = self.exceptions, fields[5]
        if self._outputs:
            result.output = self._outputs.pop()
        self._release(result.usage)
        if self.trace:
            self.trace.finished(result, has_failed=self._complaint is not None)
        return DoneEvent(result=result)

    def _accepts(self, output: str) -> bool:
        """Runs the validators of `output`, and either ends the run or has the model told."""
        if typed := self.conversation._output:
            from pydantic import ValidationError

            from ._typed import explain

            try:
                self._outputs.append(typed.parse(output))
            except ValidationError as error:
                self.machine.reject_output(explain(error))
                return False
        self.machine.end_run(self)
        return True

    def abandon(self) -> None:
        """Unless the run has finished, cancels it and releases the conversation."""
        if usage := self.machine.end_run(self):
            self._release(Usage(**json.loads(usage)))
        if self.trace:
            self.trace.end(usage)

    def _release(self, usage: Usage) -> None:
        self.signal_tools()
        if self.parent and self._leave_parent:
            self._leave_parent()
            if self.parent.conversation:
                self.parent.conversation.charge(usage)

    def outcome(self) -> Result:
        """Returns the result, or raises it."""
        assert self._result is not None
        if self._complaint is not None:
            raise Stopped(self._complaint, self._result)
        return self._result

    # Responses

    def take_unsent(self, wait_ms: int) -> tuple[Send, float]:
        """The request that is due, and its transport's timeout."""
        step, self.unsent = self.unsent, None
        assert step is not None
        if self.trace:
            self.trace.start_request()
        return step, wait_ms / 1000 + _TIMEOUT_MARGIN

    def begin(self, attempt: int, response: Response) -> None:
        try:
            self.machine.begin(attempt, response.status, header_list(response.headers))
        except (TypeError, OverflowError) as error:
            raise OptionError(f"a response needs a status and headers of text: {error}") from error

    def end(self, attempt: int, error: Ending) -> None:
        if error is None:
            self.machine.end(attempt)
        elif isinstance(error, OptionError):
            raise error
        else:
            self.machine.fail(attempt, describe(error))

    # Tools

    def context_for(self, fields: _CallFields) -> ToolContext:
        return ToolContext(call_of(fields), self.context, self.conversation)

    def start_call(self, context: ToolContext) -> None:
        self.running[context.call.handle] = context
        if self.trace:
            self.trace.start_call(context.call)

    def tool_of(self, context: ToolContext) -> Tool | None:
        return self.conversation._tools.get(context.call._tool_name)

    def decide(self, context: ToolContext, verdict: object) -> None:
        """Takes what an approval function returned or raised. An exception holds the call."""
        if isinstance(verdict, Exception):
            self.exceptions[context.call_id] = verdict
        # The host may have decided meanwhile, or cancelled.
        with suppress(StateError):
            (self.machine.hold if verdict else self.machine.approve)(context.call.handle)

    def report(self, context: ToolContext, result: ToolResult | Deferred | None) -> None:
        """Takes a tool's result, from any thread. `None` says that it stopped without one."""
        handle = context.call.handle
        error = result.exception if isinstance(result, ToolResult) else None
        # A tool that raises once it has been told to stop has stopped, not failed.
        if isinstance(result, ToolResult) and not (error and context.cancelled):
            error = self._answer(handle, result) or error
        else:
            tell = self.machine.defer if isinstance(result, Deferred) else self.machine.aborted
            with suppress(StateError):
                tell(handle)
        if error:
            self.exceptions[context.call_id] = error
        self.running.pop(handle, None)

    def _answer(self, handle: int, result: ToolResult) -> BaseException | None:
        try:
            return self.machine.report(handle, *result._output())
        except (TypeError, ValueError) as error:
            self.machine.report(
                handle, f"The tool ran, but its result cannot be sent: {error}", "error"
            )
            return error

    def signal(self, handle: int) -> None:
        if context := self.running.get(handle):
            context.cancel()

    def signal_tools(self) -> None:
        for handle in list(self.running):
            self.signal(handle)

    def stopped_by(self, context: ToolContext, error: BaseException) -> None:
        """A tool has ended by a cancel, or by something that must end the program too."""
        if isinstance(error, KeyboardInterrupt | SystemExit):
            self.fatal = error
        self.report(context, None)
