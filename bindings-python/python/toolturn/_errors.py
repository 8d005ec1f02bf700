"""The exceptions. Each is a `ToolturnError`."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._result import Result


class ToolturnError(Exception):
    """The base of every exception of this package."""

    code: str = "error"
    """A stable name for the cause."""


class OptionError(ToolturnError, ValueError):
    """An option or a tool's definition is missing, malformed or not allowed."""

    code = "bad_option"


class ContentError(ToolturnError, ValueError):
    """A message or a result holds content that the API would refuse."""

    code = "bad_content"


class HistoryError(ToolturnError, ValueError):
    """A list of messages is no history, or breaks the API's rules."""

    code = "bad_history"


class SnapshotError(ToolturnError, ValueError):
    """A snapshot is damaged, or comes from a newer release."""

    code = "bad_snapshot"


class OutOfSpaceError(ToolturnError):
    """The conversation would outgrow `max_history_bytes`."""

    code = "out_of_space"
    needed: int | None = None
    """How many bytes it needs at least."""


class StateError(ToolturnError, RuntimeError):
    """The conversation cannot take this input now, and is as it was."""

    code = "wrong_order"


class ToolError(ToolturnError):
    """Raise this in a tool to give the model exactly this message as an error result."""

    code = "tool_error"


class Stopped(ToolturnError):  # noqa: N818 - the name is the same in every language
    """A run ended without an answer. Its conversation can go on."""

    code = "stopped"

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message, result)
        self.result = result
        """The stop, the partial text, the usage and the conversation."""

    def __str__(self) -> str:
        return str(self.args[0])


_CLASSES: dict[str, type[ToolturnError]] = {
    "bad_option": OptionError,
    "bad_content": ContentError,
    "bad_history": HistoryError,
    "bad_snapshot": SnapshotError,
    "newer_snapshot": SnapshotError,
    "out_of_space": OutOfSpaceError,
}


def of_code(code: str, message: str, needed: int | None) -> ToolturnError:
    """The exception for an error of the core. The native module calls this."""
    error = _CLASSES.get(code, StateError)(message)
    error.code = code
    if isinstance(error, OutOfSpaceError):
        error.needed = needed
    return error


def describe(error: BaseException) -> str:
    """An exception's message, and its type, without which a `KeyError` says little."""
    if isinstance(error, ToolError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
