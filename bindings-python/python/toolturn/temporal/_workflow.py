"""One conversation, for as long as it lasts: its inputs, and its passage from run to run."""

from __future__ import annotations

import asyncio
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.exceptions import ApplicationError, FailureError

from .._errors import OptionError, StateError, ToolturnError
from . import _names
from ._driver import UNLIMITED, Driver
from ._encoding import (
    PIECE_BYTES,
    as_parts,
    decode,
    digest,
    encode,
    page_of,
    pieces_of,
    unwrap,
    wrap,
)
from ._setup import Setup

# Temporal ends a workflow whose history reaches 51,200 events or 50 MiB.
_CANCEL_AT_EVENTS = 40_000
_CANCEL_AT = 45 << 20
_REFUSE_PIECES_AT = 44 << 20
_CONTINUE_AT = 32 << 20
_LEAST_GROWTH = 4 << 20

_INLINE_BYTES = PIECE_BYTES * 9 // 10
"""So much is one piece, however badly it compresses."""

_REMEMBERED_UPDATES = 32
_HANDOVER_LIMITS: Any = {
    "start_to_close_timeout": UNLIMITED,
    "heartbeat_timeout": timedelta(seconds=30),
}


@dataclass
class _Input:
    name: str
    args: list[Any]
    update_id: str | None = None
    """A signal has none, and gets no reply."""


# No code of the user's runs here, and a native module cannot be imported afresh for each workflow.
@workflow.defn(name=_names.WORKFLOW, sandboxed=False)
class ConversationWorkflow:
    @workflow.init
    def __init__(self, agent: str = _names.DEFAULT_AGENT, ticket: bytes = b"") -> None:
        self._agent = agent
        self._ticket = ticket
        """What claims the last run's handover, until that is loaded."""
        self._driver: Driver | None = None
        self._inputs: deque[_Input] = deque()
        self._pieces: dict[str, bytes] = {}
        self._replies: dict[str, bytes] = {}
        self._handover: bytes | None = None
        self._is_closing = self._is_over = False
        self._base = 0, 0
        """The events and bytes that it took to load the conversation."""

    @workflow.run
    async def run(self, agent: str = _names.DEFAULT_AGENT, ticket: bytes = b"") -> None:
        serving = asyncio.create_task(self._serve())
        try:
            ticket = await asyncio.shield(serving)
        except asyncio.CancelledError:
            self._inputs.append(_Input("close", []))
            await serving
            raise
        if self._handover:
            # A worker that takes over must replay the run within this time.
            seconds = 10 + 3 * (len(self._handover) >> 20)
            workflow.continue_as_new(args=[agent, ticket], task_timeout=timedelta(seconds=seconds))

    async def _serve(self) -> bytes:
        """Serves until it is time to end this run, and returns the next one's ticket, if any."""
        if self._ticket:
            await self._take_over()
        ticket = b""
        while not ticket:
            if self._inputs:
                await self._take(self._inputs[0])
                self._inputs.popleft()
            driver, seconds = self._driver, None
            leaves = not self._inputs and (self._is_closing or self._is_due())
            if driver:
                if not driver.is_quiet and _is_nearly_full():
                    # Stopping its tools lets the conversation go on in a new run.
                    driver.machine.cancel()
                seconds = driver.advance(pauses=leaves)
            if leaves and self._is_closing and (not driver or driver.is_resting):
                break
            if leaves and driver and driver.is_quiet and seconds is None:
                ticket = await self._hand_over(driver)
            elif not self._inputs:
                with suppress(asyncio.TimeoutError):
                    await workflow.wait_condition(self._has_news, timeout=seconds)
        self._is_over = True
        await workflow.wait_condition(workflow.all_handlers_finished)
        return ticket

    def _has_news(self) -> bool:
        return bool(self._inputs or (self._driver and self._driver.has_news))

    # Continuing as new

    def _is_due(self) -> bool:
        # Temporal's own suggestion would hold from the start for a conversation over 4 MiB. Waiting
        # for the history to double keeps all the copies together within twice the last.
        if not self._driver:
            return False
        (events, size), (base_events, base_size) = _history(), self._base
        full = max(min(2 * base_size, _CONTINUE_AT), base_size + _LEAST_GROWTH)
        return events - base_events >= self._driver.setup.max_events or size >= full

    async def _hand_over(self, driver: Driver) -> bytes:
        """The next run's ticket, or nothing if this run must go on after all."""
        replies, snapshot = list(self._replies.items()), driver.machine.snapshot()
        state = driver.setup, driver.context, replies[-_REMEMBERED_UPDATES:], snapshot
        self._handover = encode(state)
        if len(self._handover) < _INLINE_BYTES:
            return encode((None, wrap(encode(self._handover))[1], []))
        courier, parcel = decode(await workflow.execute_activity(_names.STOW, **_HANDOVER_LIMITS))
        # Signals that have come meanwhile go along. Whoever has sent an update sends it again.
        signals = [(input.name, input.args) for input in self._inputs if not input.update_id]
        if ("close", []) not in signals and len(encode(signals)) < PIECE_BYTES:
            return encode((courier, parcel, signals))
        self._handover = None
        driver.load(driver.setup, snapshot)
        await _release(courier)
        return b""

    async def _take_over(self) -> None:
        """Copies the conversation into this run's history, so that it stands alone."""
        courier, parcel, signals = decode(self._ticket)
        self._inputs.extendleft(_Input(*signal) for signal in reversed(signals))
        for name in pieces_of(parcel):
            self._pieces[name] = await workflow.execute_activity(
                _names.FETCH, args=[courier, name], **_HANDOVER_LIMITS
            )
        if courier:
            await _release(courier)
        setup, context, replies, snapshot = decode(unwrap(parcel, self._pieces))
        self._driver = Driver(self._agent, Setup(*setup), snapshot, self._pieces)
        self._driver.context, self._replies = context, dict(replies)
        self._ticket, self._base = b"", _history()

    # Inputs

    async def _take(self, input: _Input) -> None:
        value, refusal = None, None
        try:
            # An update that is repeated just as the workflow continues as new comes to both runs.
            if input.update_id in self._replies:
                return
            value = await self._apply(input.name, *input.args)
        except ToolturnError as error:
            refusal = error.code, str(error), getattr(error, "needed", None)
        except (TypeError, ValueError, OverflowError) as error:
            refusal = OptionError.code, f"bad arguments for `{input.name}`: {error}", None
        # With no conversation yet, there is nothing to keep, and the id is free for another try.
        self._is_closing |= self._driver is None
        if input.update_id:
            self._replies[input.update_id] = encode((value, refusal))
        elif refusal:
            workflow.logger.warning("The signal %s was refused: %s", input.name, refusal[1])

    async def _apply(self, name: str, *args: Any) -> object:
        if name in ("cancel", "close"):
            self._is_closing |= name == "close"
            if self._driver:
                self._driver.machine.cancel()
            return None
        if self._is_closing and self._driver:
            raise StateError("the conversation is closed")
        if name == "restore" and self._driver:
            raise StateError("this id has a conversation already: restore under a new one")
        driver = await self._up_to_date(*(args if name == "restore" else ()))
        machine, self._is_closing = driver.machine, False
        match name, args:
            case "restore", _:
                machine.recover()
            case "say", (content, interrupt):
                return machine.say(as_parts(content), interrupt)
            case "run", (content, context):
                if content is None:
                    machine.resume()
                else:
                    machine.say(as_parts(content), False)
                driver.context = context
            case "approve" | "deny", (id, *reason):
                getattr(machine, name)(machine.find_call(id, None), *reason)
            case "answer", (id, content, status):
                machine.answer(machine.find_call(id, None), as_parts(content), status)
            case "replace_result", (id, content, status):
                machine.replace_result(id, as_parts(content), status)
            case "trim" | "compact" | "rewind", _:
                return getattr(machine, name)(*args)
            case _:
                raise ValueError("this worker knows no such input")
        return None

    async def _up_to_date(self, snapshot: bytes | None = None) -> Driver:
        """Between runs, takes up the options that the worker's agent has now."""
        driver = self._driver
        if driver and not driver.is_resting:
            return driver
        try:
            changed = await workflow.execute_local_activity(
                _names.SET_UP,
                args=[self._agent, digest(encode(driver.setup)) if driver else ""],
                start_to_close_timeout=timedelta(minutes=1),
            )
        except FailureError as error:
            raise OptionError(str(error.cause or error)) from None
        if not driver:
            driver = self._driver = Driver(self._agent, _setup(changed), snapshot, self._pieces)
        elif changed:
            driver.load(_setup(changed), driver.machine.snapshot())
        return driver

    @workflow.update(name=_names.INPUT)
    async def input(self, name: str, parcel: bytes) -> bytes:
        """Gives a value and a refusal, or nothing if it must be sent again, to the next run."""
        update = workflow.current_update_info()
        assert update
        if update.id not in self._replies:
            try:
                self._inputs.append(_Input(name, unwrap(parcel, self._pieces), update.id))
            except KeyError:
                return b""
            except Exception as error:
                raise ApplicationError(f"the parcel is damaged: {error}") from error
        await workflow.wait_condition(lambda: self._is_over or update.id in self._replies)
        return self._replies.get(update.id, b"")

    @workflow.update(name=_names.PIECE)
    def piece(self, name: str, piece: bytes, left: int) -> None:
        self._pieces[name] = piece

    @piece.validator
    def _has_room(self, name: str, piece: bytes, left: int) -> None:
        if _history()[1] + left > _REFUSE_PIECES_AT:
            raise ApplicationError("the workflow's history has no room for it")

    @workflow.signal
    def say(self, text: str, interrupt: bool = False) -> None:
        self._inputs.append(_Input("say", [text, interrupt]))

    @workflow.signal
    def approve(self, call_id: str) -> None:
        self._inputs.append(_Input("approve", [call_id]))

    @workflow.signal
    def deny(self, call_id: str, reason: str = "") -> None:
        self._inputs.append(_Input("deny", [call_id, reason]))

    @workflow.signal
    def cancel(self) -> None:
        self._inputs.append(_Input("cancel", []))

    # Outputs

    @workflow.update(name=_names.WAIT)
    async def wait(self) -> bool | None:
        """Waits until no run is under way, and says whether there is a result to read.

        `None` says to ask again, since the workflow is continuing as new.
        """
        await workflow.wait_condition(lambda: self._is_over or not (self._ticket or self._inputs))
        if not (driver := self._driver):
            return False
        stops = driver.stops
        await workflow.wait_condition(
            lambda: self._is_over or driver.is_resting or driver.stops > stops
        )
        return None if self._is_over and self._handover else _names.RESULT in driver.shelf

    @workflow.query(name=_names.READ)
    def read(self, name: str, offset: int, known: str) -> bytes | None:
        """A page of what goes by that name, or nothing. `None` says to ask again."""
        if self._ticket:
            return None
        data = None
        if name == _names.HANDOVER:
            data = self._handover
        elif self._driver and name == _names.SNAPSHOT:
            data = self._driver.machine.snapshot()
        elif self._driver and name == _names.MESSAGES:
            data = self._driver.machine.messages().encode()
        elif self._driver:
            data = self._driver.shelf.get(name)
        return b"" if data is None else page_of(data, offset, known)


async def _release(courier: str) -> None:
    # It may have ended already.
    with suppress(FailureError):
        await workflow.get_external_workflow_handle(courier).signal(_names.RELEASE)


def _history() -> tuple[int, int]:
    info = workflow.info()
    return info.get_current_history_length(), info.get_current_history_size()


def _is_nearly_full() -> bool:
    events, size = _history()
    return events >= _CANCEL_AT_EVENTS or size >= _CANCEL_AT


def _setup(packed: bytes) -> Setup:
    return Setup(*decode(zlib.decompress(packed)))
