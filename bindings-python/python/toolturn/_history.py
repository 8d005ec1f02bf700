"""Help for people who keep their own loop."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from . import _native
from ._errors import HistoryError, OptionError
from ._json import as_text
from ._record import Record
from ._tools import Tool, as_tool

Messages: TypeAlias = Iterable[Any] | Mapping[str, Any] | str | bytes
"""A list of dicts or of an official SDK's objects, a whole request body, or the JSON of either."""


class Problem(Record):
    """A breach of one of the API's rules."""

    rule: str
    path: str
    message: str
    mend: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message} [{self.rule}]"


class Change(Record):
    """One thing that `repair` did."""

    rule: str
    path: str
    message: str


class Repaired(Record):
    """What `repair` returns."""

    messages: list[dict[str, Any]]
    changes: list[Change]
    remaining: list[Problem]
    """The problems that only the caller can mend."""


class Advice(Record):
    """One thing to change in a list of tools."""

    code: str
    tool: str | None
    message: str

    def __str__(self) -> str:
        return f"{self.tool or 'tools'}: {self.message} [{self.code}]"


def check(messages: Messages) -> list[Problem]:
    """Lists the rules that a history breaks."""
    problems = json.loads(_native.check(as_text(messages, HistoryError)))
    return [Problem(**problem) for problem in problems]


def repair(messages: Messages) -> Repaired:
    """Makes the smallest change after which a history can be sent. The input is left as it is."""
    data = json.loads(_native.repair(as_text(messages, HistoryError)))
    return Repaired(
        messages=data["messages"],
        changes=[Change(**change) for change in data["changes"]],
        remaining=[Problem(**problem) for problem in data["remaining"]],
    )


def lint(tools: Iterable[Any] | Mapping[str, Any] | str | bytes) -> list[Advice]:
    """Reviews tools, functions or wire definitions, or those of a whole request body."""
    if not isinstance(tools, Mapping | str | bytes):
        tools = [as_tool(t).definition if isinstance(t, Tool) or callable(t) else t for t in tools]
    return [Advice(**advice) for advice in json.loads(_native.lint(as_text(tools, OptionError)))]
