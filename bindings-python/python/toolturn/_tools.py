"""Tools: what the model is told, the host's policy, and the function that runs."""

from __future__ import annotations

import sys
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypedDict, TypeVar, overload

from ._errors import OptionError
from ._json import dump_wire
from ._native import tool_name
from ._signature import Signature, parameters_of, types_in

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._context import ToolContext

_P = ParamSpec("_P")
_R = TypeVar("_R")


class ToolFlags(TypedDict, total=False):
    """The host's policy for a tool. `docs/reference.md` describes each flag."""

    approval: bool | Callable[..., bool | Awaitable[bool]]
    """Whether a call is held, or a function of the input and the `ToolContext` that says so."""
    exclusive: bool
    idempotent: bool
    polls: bool
    cancellable: bool
    eager: bool
    background: bool
    strict: bool
    timeout_ms: int | None
    max_result_bytes: int | None
    extra: Mapping[str, Any]
    """Further fields of the wire definition, such as `input_examples`."""


class Tool:
    """A tool with a plain JSON Schema.

    `run` gets the input as a dict, and the `ToolContext` too if it takes a second argument. It may
    be async. It may be left out where the host drives a `Conversation` by hand.
    """

    def __init__(
        self,
        name: str,
        description: str,
        input_schema: Mapping[str, Any],
        run: Callable[..., Any] | None = None,
        **flags: Unpack[ToolFlags],
    ) -> None:
        self.name, self.run, self.flags = name, run, flags
        self._fields: Mapping[str, Any] = {"description": description, "input_schema": input_schema}
        self._is_wire = False

    @staticmethod
    def from_definition(
        wire: Mapping[str, Any], run: Callable[..., Any] | None = None, **flags: Unpack[ToolFlags]
    ) -> Tool:
        """A tool from any wire definition: `bash`, a toolset, one with `defer_loading`."""
        made = Tool(tool_name(dump_wire(wire)), "", {}, run, **flags)
        made._fields, made._is_wire = wire, True
        return made

    @property
    def description(self) -> str:
        return str(self._fields.get("description", ""))

    @property
    def input_schema(self) -> Mapping[str, Any] | None:
        return self._fields.get("input_schema")

    @property
    def definition(self) -> dict[str, Any]:
        """The definition in the form of the Messages API, for `tools=` of the official SDK."""
        if self._is_wire:
            return dict(self._fields)
        strict = {"strict": True} if self.flags.get("strict") else {}
        return {"name": self.name, **self._fields, **strict, **self.flags.get("extra", {})}

    @cached_property
    def is_async(self) -> bool:
        """Whether `run` is a coroutine function."""
        return is_async(self.run)

    def invoke(self, context: ToolContext) -> Any:
        """Calls `run` for `context.call`. What it returns or raises is passed on as it is."""
        return self._handler(context.call.input, context)

    def needs_approval(self, context: ToolContext) -> bool | Awaitable[bool]:
        """Whether `context.call` must be held."""
        approval = self.flags.get("approval", False)
        if not callable(approval):
            return approval
        verdict: bool | Awaitable[bool] = _with_context(approval)(context.call.input, context)
        return verdict

    @cached_property
    def _handler(self) -> Callable[[dict[str, Any], ToolContext], Any]:
        if self.run is None:
            raise OptionError(f"the tool `{self.name}` has no `run`")
        return _with_context(self.run)

    def _option(self) -> dict[str, Any]:
        """The tool as the core's options have it."""
        fields = self._fields
        wire = {"definition": fields} if self._is_wire else {"name": self.name, **fields}
        option: dict[str, Any] = {**wire, **self.flags}
        if callable(option.get("approval")):
            option["approval"] = "review"
        return option

    def __repr__(self) -> str:
        flags = "".join(f", {name}={value!r}" for name, value in self.flags.items())
        return f"Tool({self.name!r}{flags})"


class FunctionTool(Tool, Generic[_P, _R]):
    """What `@tool` makes. Calling it calls the function."""

    run: Callable[_P, _R]

    def __init__(
        self, function: Callable[_P, _R], name: str, signature: Signature, flags: ToolFlags
    ) -> None:
        self.name, self.run, self.flags = name, function, flags
        self._signature, self._is_wire = signature, False
        self.__doc__, self.__name__, self.__wrapped__ = function.__doc__, name, function

    @property
    def _fields(self) -> Mapping[str, Any]:  # type: ignore[override]
        parameters = self._signature.of(self.run)
        return parameters.strict_fields() if self.flags.get("strict") else parameters.fields

    def invoke(self, context: ToolContext) -> Any:
        return self._signature.of(self.run).call(self.run, context)

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        return self.run(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> FunctionTool[..., _R]:
        """Binds a method to its object."""
        bind = getattr(self.run, "__get__", None)
        if bind is None:
            return self
        return FunctionTool(bind(instance, owner), self.name, self._signature, self.flags)


@overload
def tool(
    function: Callable[_P, _R],
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    **flags: Unpack[ToolFlags],
) -> FunctionTool[_P, _R]: ...
@overload
def tool(
    *, name: str | None = None, description: str | None = None, **flags: Unpack[ToolFlags]
) -> Callable[[Callable[_P, _R]], FunctionTool[_P, _R]]: ...
def tool(
    function: Callable[_P, _R] | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    **flags: Unpack[ToolFlags],
) -> FunctionTool[_P, _R] | Callable[[Callable[_P, _R]], FunctionTool[_P, _R]]:
    """Makes a tool of a function or a method, with a schema from its type hints and docstring."""
    # Quoted hints may name a class that is local to the caller.
    caller = sys._getframe(1)
    scope = {} if caller.f_locals is caller.f_globals else types_in(caller.f_locals)

    def decorate(function: Callable[_P, _R]) -> FunctionTool[_P, _R]:
        if isinstance(function, FunctionTool):
            # Adding one flag must not take away another, such as `approval`.
            merged: ToolFlags = {**function.flags, **flags}
            signature = Signature(description, scope) if description else function._signature
            return FunctionTool(function.run, name or function.name, signature, merged)
        if not callable(getattr(function, "__func__", function)):
            raise OptionError(f"`tool` takes a function, not {function!r}; a name goes in `name=`")
        own_name = name or getattr(getattr(function, "func", function), "__name__", None)
        if own_name is None:
            raise OptionError(f"{function!r} has no name: give `tool` a `name`")
        return FunctionTool(function, own_name, Signature(description, scope), flags)

    return decorate if function is None else decorate(function)


def as_tool(item: object) -> Tool:
    if isinstance(item, Tool):
        return item
    if callable(item):
        return tool(item)
    raise OptionError(f"`tools` takes tools, functions and dicts, not {type(item).__name__}")


def is_async(function: object) -> bool:
    from inspect import iscoroutinefunction

    return iscoroutinefunction(function) or iscoroutinefunction(type(function).__call__)


def _with_context(function: Callable[..., Any]) -> Callable[[dict[str, Any], ToolContext], Any]:
    """`function`, made to take the context as its second argument whether it wants it or not."""
    from inspect import Parameter

    try:
        second = parameters_of(function)[1]
    except (IndexError, ValueError):  # One argument, or a built-in that does not say.
        return lambda input, _: function(input)
    is_required = second.default is Parameter.empty and second.kind < Parameter.VAR_POSITIONAL
    if not (is_required or "ToolContext" in str(second.annotation)):
        return lambda input, _: function(input)
    if second.kind is Parameter.KEYWORD_ONLY:
        return lambda input, context: function(input, **{second.name: context})
    return function
