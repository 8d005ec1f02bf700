"""Schemas from types, and typed values from JSON. Importing this imports pydantic."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Annotated, Any, cast, get_args, get_origin

import docstring_parser
from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from typing_extensions import TypedDict, get_type_hints

from ._context import ToolContext
from ._errors import OptionError, ToolError
from ._signature import parameters_of


class _Untitled(GenerateJsonSchema):
    """A title that repeats a field's name only costs tokens."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def encode_default(self, dft: Any) -> Any:
        """pydantic would build a whole validator even for a default that is JSON already."""
        return dft if type(dft) in (str, int, bool, type(None)) else super().encode_default(dft)


class Typed:
    """A type's JSON Schema, and its parser."""

    def __init__(self, annotation: Any, owner: str) -> None:
        try:
            adapter: TypeAdapter[Any] = TypeAdapter(annotation)
            self.schema = adapter.json_schema(schema_generator=_Untitled)
        except PydanticUserError as error:
            why = error.message.partition(". ")[0]
            raise OptionError(f"{owner} has a type that JSON cannot hold: {why}") from error
        self.parse: Callable[[str], Any] = adapter.validator.validate_json


def explain(error: ValidationError) -> str:
    """What is wrong and where, without pydantic's links and echoes of the input."""
    faults = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors())
    return "; ".join(f"{path}: {what}" if path else what for path, what in faults)


class Parameters:
    """How a function is described to the model, and called with its input."""

    def __init__(
        self, function: Callable[..., Any], description: str | None, scope: dict[str, Any]
    ) -> None:
        source = function.func if isinstance(function, partial) else function
        fixed = function.keywords if isinstance(function, partial) else {}
        owner = f"the tool `{getattr(source, '__qualname__', type(source).__name__)}`"
        parameters = [p for p in parameters_of(function) if p.name not in fixed]
        hints = _hints(source, parameters, scope, owner)
        doc = docstring_parser.parse(inspect.getdoc(source) or "")
        notes = {note.arg_name: note.description for note in doc.params}

        self._contexts = [p.name for p in parameters if _is_context(hints.get(p.name))]
        self._positional = [p.name for p in parameters if p.kind is Parameter.POSITIONAL_ONLY]
        fields = {
            p.name: _field(p, hints.get(p.name, Any), notes.get(p.name), owner)
            for p in parameters
            if p.name not in self._contexts and p.kind is not Parameter.VAR_KEYWORD
        }
        is_open = any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters)
        # Unlike a model, a TypedDict takes any name for a field, and validates to the arguments.
        arguments = cast(Any, TypedDict)("Arguments", fields)
        arguments.__pydantic_config__ = ConfigDict(extra="allow" if is_open else "forbid")
        typed = Typed(arguments, owner)
        del typed.schema["title"]
        self._parse = typed.parse
        if description is None:
            description = (doc.description or "").strip()
        self.fields = {"description": description, "input_schema": typed.schema}

    def strict_fields(self) -> dict[str, Any]:
        """The fields, with nested models closed as the API's `strict` mode demands."""
        schema: Any = deepcopy(self.fields["input_schema"])
        for model in schema.get("$defs", {}).values():
            if "properties" in model:
                model.setdefault("additionalProperties", False)
        return {**self.fields, "input_schema": schema}

    def call(self, function: Callable[..., Any], context: ToolContext) -> Any:
        try:
            arguments = self._parse(context.call.raw_input)
        except ValidationError as error:
            raise ToolError(f"The input is invalid, so nothing ran. {explain(error)}") from error
        for name in self._contexts:
            arguments[name] = context
        return function(*[arguments.pop(name) for name in self._positional], **arguments)


def _hints(
    source: Any, parameters: list[Parameter], scope: dict[str, Any], owner: str
) -> dict[str, Any]:
    """The parameters' hints. That of the return value is left alone, and need not resolve."""
    written = {p.name: p.annotation for p in parameters if p.annotation is not Parameter.empty}
    module = inspect.getmodule(source)
    names = getattr(inspect.unwrap(source), "__globals__", vars(module) if module else {})
    try:
        holder: Any = SimpleNamespace(__annotations__=written)
        return get_type_hints(holder, names, scope, include_extras=True)
    except NameError as error:
        raise OptionError(f"{owner} has a type hint that cannot be resolved: {error}") from error


def _is_context(hint: Any) -> bool:
    if hint is ToolContext or get_origin(hint) is ToolContext:
        return True
    return type(None) in get_args(hint) and any(map(_is_context, get_args(hint)))


def _field(parameter: Parameter, hint: Any, note: str | None, owner: str) -> Any:
    if parameter.kind is Parameter.VAR_POSITIONAL:
        raise OptionError(
            f"{owner} takes `*{parameter.name}`, which has no name in JSON: use a list"
        )
    default = parameter.default
    extras = [default] if isinstance(default, FieldInfo) else []
    if not extras and default is not Parameter.empty:
        extras.append(Field(default=default))
    if note and not any(getattr(item, "description", None) for item in (*get_args(hint), *extras)):
        extras.append(Field(description=note))
    return Annotated[(hint, *extras)] if extras else hint
