"""A conversation that lives in a workflow, as a client sees it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from temporalio.client import Client, WithStartWorkflowOperation
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError, RPCStatusCode

from .._content import Body, ToolResult, parts
from .._errors import StateError, Stopped, of_code
from .._json import dump_wire
from .._result import Call, Forgotten, Result, result_of
from . import _names
from ._encoding import decode
from ._link import Link


class DurableResult(Result):
    """How a run ended. `output` is JSON data, and `exceptions` is empty."""

    conversation: DurableConversation  # type: ignore[assignment]


class DurableConversation:
    """A handle on the conversation with this id. It holds no state, and needs no tools or key.

    Cancelling a method only stops the waiting: to stop a run, call `cancel`.
    """

    def __init__(
        self, client: Client, id: str, *, task_queue: str, agent: str = _names.DEFAULT_AGENT
    ) -> None:
        """`id` is the workflow's. `task_queue` and `agent` count when the conversation starts."""
        self.id = id
        self._link = Link(client, id)
        self._starting_link = _StartingLink(client, id, task_queue, agent)

    # Runs

    async def run(self, prompt: Body, *, context: object = None) -> DurableResult:
        """Says `prompt` and waits for the `result`. `context` is JSON data for the tools."""
        await self._input("run", parts(prompt), dump_wire(context), starts=True)
        return await self.result()

    async def resume(self, *, context: object = None) -> DurableResult:
        """Goes on after a stop, with a fresh allowance, and waits for the `result`."""
        await self._input("run", None, dump_wire(context))
        return await self.result()

    async def result(self) -> DurableResult:
        """Waits until no run is under way. Returns or raises `Stopped` as `Agent.run` does."""
        fields = decode(await self._stopped())
        result = result_of(DurableResult, fields, self)  # type: ignore[arg-type]
        if complaint := fields[5]:
            raise Stopped(complaint, result)
        return result

    # Inputs. Each returns once the workflow has taken it.

    async def say(self, content: Body, interrupt: bool = False) -> int:
        """Starts a run, or steers the one under way. Returns the message's mark."""
        return int(await self._input("say", parts(content), interrupt, starts=True))

    async def approve(self, call: Call | str) -> None:
        """Lets a held call run. The run goes on at once."""
        await self._input("approve", _id(call))

    async def deny(self, call: Call | str, reason: str = "") -> None:
        """Refuses a call, and tells the model why. The run goes on at once."""
        await self._input("deny", _id(call), reason)

    async def answer(self, call: Call | str, output: object = None) -> None:
        """Gives a deferred call its result. The run goes on at once."""
        await self._input("answer", _id(call), *ToolResult.of(output)._output())

    async def cancel(self) -> None:
        """Stops the run, keeping finished results."""
        await self._input("cancel")

    async def close(self) -> None:
        """Cancels any run, and ends the workflow. The id is then free for a new conversation."""
        await self._input("close")

    async def restore(self, snapshot: bytes) -> None:
        """Starts this conversation from a snapshot. A run that was under way goes on."""
        await self._input("restore", bytes(snapshot), starts=True)

    # Edits

    async def trim(self, keep: int, summary: str | None = None) -> bool:
        """See `Conversation.trim`."""
        return bool(await self._input("trim", keep, summary))

    async def compact(self, instructions: str = "") -> None:
        """See `Conversation.compact`."""
        await self._input("compact", instructions)

    async def rewind(self, mark: int) -> list[Forgotten]:
        """See `Conversation.rewind`."""
        return [Forgotten(**call) for call in json.loads(await self._input("rewind", mark))]

    async def replace_result(self, call: Call | str, output: object) -> None:
        """See `Conversation.replace_result`."""
        await self._input("replace_result", _id(call), *ToolResult.of(output)._output())

    # Reading

    async def messages(self) -> list[dict[str, Any]]:
        """The history, in the API's own form."""
        messages: list[dict[str, Any]] = json.loads(await self._read(_names.MESSAGES))
        return messages

    async def snapshot(self) -> bytes:
        """All the state, for `restore` here or in any language."""
        return await self._read(_names.SNAPSHOT)

    def __repr__(self) -> str:
        return f"<DurableConversation id={self.id!r}>"

    async def _input(self, name: str, *args: object, starts: bool = False) -> Any:
        link, reply = self._starting_link if starts else self._link, b""
        with self._known():
            while not reply:
                reply = await link.update(_names.INPUT, name, await link.parcel(args))
        value, refusal = decode(reply)
        if refusal:
            raise of_code(*refusal)
        return value

    async def _stopped(self) -> bytes:
        # A closed conversation takes no update, but can still be read.
        with suppress(_GoneError), self._known():
            while (has_result := await self._link.update(_names.WAIT)) is not False:
                if has_result and (data := await self._link.read(_names.RESULT)):
                    return data
        return await self._read(_names.RESULT)

    async def _read(self, name: str) -> bytes:
        with self._known():
            data = await self._link.read(name)
        if data is None:
            raise StateError(f"the conversation {self.id!r} has no {name} yet")
        return data

    @contextmanager
    def _known(self) -> Iterator[None]:
        try:
            yield
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            raise _GoneError(f"there is no open conversation {self.id!r}: {error}") from error


class _GoneError(StateError):
    """The workflow has ended, or never began."""


class _StartingLink(Link):
    """Starts the workflow with an update, unless it is running."""

    def __init__(self, client: Client, id: str, task_queue: str, agent: str) -> None:
        super().__init__(client, id)
        self._client, self._id, self._task_queue, self._agent = client, id, task_queue, agent

    async def _update(self, name: str, args: tuple[object, ...], id: str) -> Any:
        start: WithStartWorkflowOperation[Any, Any] = WithStartWorkflowOperation(
            _names.WORKFLOW,
            args=[self._agent, b""],
            id=self._id,
            task_queue=self._task_queue,
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        )
        return await self._client.execute_update_with_start_workflow(
            name, args=args, id=id, start_workflow_operation=start
        )


def _id(call: Call | str) -> str:
    return call if isinstance(call, str) else call.id
