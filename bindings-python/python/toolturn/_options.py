"""Options, on their way to the core, which checks them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._errors import OptionError
from ._json import dump_wire
from ._native import is_server_tool
from ._tools import Tool, as_tool

if TYPE_CHECKING:
    from ._typed import Typed


class Options(TypedDict, total=False):
    """The options of an `Agent` or a `Conversation`. `docs/reference.md` describes each."""

    model: str
    dialect: Literal["anthropic", "openai-chat"]
    system: str | Sequence[Mapping[str, Any]] | None
    tools: Iterable[Tool | Callable[..., Any] | Mapping[str, Any]] | None
    withdrawn: Sequence[str]
    tool_choice: Literal["auto", "any", "none"] | Mapping[str, Any]
    disable_parallel_tool_use: bool
    max_tokens: int
    stream: bool
    cache: bool
    params: Mapping[str, Any]
    betas: Sequence[str]
    api_version: str
    max_turns: int
    on_limit: Literal["stop", "answer"]
    max_repeats: int
    token_budget: int | None
    cost_budget: float | None
    prices: Mapping[str, float] | None
    deadline_ms: int | None
    max_retries: int
    idle_timeout_ms: int | None
    abort_grace_ms: int
    max_result_bytes: int
    max_concurrency: int
    output: Any
    """A type, or a JSON Schema as a dict."""
    max_output_retries: int
    on_full: Literal["stop", "trim"]
    max_history_bytes: int
    max_depth: int
    platform: Literal["direct", "vertex", "bedrock", "bedrock-messages"]
    async_tools: bool
    tool_changes: bool
    compaction: bool
    resumption: bool
    threads: bool
    """Server-held threads. For Python's, see `tool_threads` of `Agent`."""


class Prepared:
    """Options as JSON for the core, and the parts of them that only Python can hold."""

    __slots__ = ("json", "output", "tools")

    def __init__(self, options: Mapping[str, Any], *, runs_tools: bool) -> None:
        self.tools: dict[str, Tool] = {}
        self.output: Typed | None = None
        data = dict(options)
        if (tools := data.get("tools")) is not None:
            if isinstance(tools, Mapping | str) or not isinstance(tools, Iterable):
                raise OptionError("`tools` must be a list")
            data["tools"] = [self._add(item, runs_tools) for item in tools]
        if not isinstance(data.get("output"), Mapping | None):
            from ._typed import Typed

            self.output = Typed(data["output"], "`output`")
            data["output"] = self.output.schema
        self.json = dump_wire(data)

    def _add(self, item: Any, runs_tools: bool) -> dict[str, Any]:
        if isinstance(item, Mapping):
            # The core refuses a client tool that is given as a server tool, for want of a handler.
            is_server = runs_tools or is_server_tool(dump_wire(item))
            return {"server" if is_server else "definition": item}
        tool = as_tool(item)
        if runs_tools and not callable(getattr(tool.run, "__func__", tool.run)):
            raise OptionError(f"the tool `{tool.name}` needs a function as its `run`")
        self.tools[tool.name] = tool
        return tool._option()
