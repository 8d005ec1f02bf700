"""What `Conversation.poll` tells the host to do."""

from __future__ import annotations

from typing import Any, TypeAlias

from ._record import Record
from ._result import Call, Result


class Send(Record):
    """POST this, with your base URL and key. Then `begin`, `feed` and `end`, or `fail`."""

    attempt: int
    path: str
    headers: dict[str, str]
    body: bytes


def send_of(fields: Any) -> Send:
    attempt, path, headers, body = fields
    return Send(attempt=attempt, path=path, headers=headers, body=body)


class Review(Record):
    """The tool's `approval` is a function: `approve`, `deny` or `hold` this call."""

    call: Call


class Checkpoint(Record):
    """Store a `snapshot`, then say `saved`."""


class Abort(Record):
    """Stop this attempt, or the call with this handle. For a call, then `answer` or `aborted`."""

    attempt: int | None = None
    call: int | None = None


class Wait(Record):
    """Wait for input, but no longer than until `deadline`, on the clock of `poll`."""

    deadline: int | None
    seconds: float | None
    """How long that is from the poll."""


class Done(Result):
    """The run is over, for now."""


Step: TypeAlias = Send | Call | Review | Checkpoint | Abort | Wait | Done
