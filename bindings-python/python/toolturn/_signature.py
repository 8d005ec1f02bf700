"""A function's type hints and docstring, as a tool's definition."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any, get_origin

if TYPE_CHECKING:
    from inspect import Parameter

    from ._typed import Parameters


class Signature:
    """Reads a function when it is first needed, so that its hints may name later classes."""

    def __init__(self, description: str | None, scope: dict[str, Any]) -> None:
        self._description, self._scope = description, scope
        self._read: dict[bool, Parameters] = {}

    def of(self, function: Callable[..., Any]) -> Parameters:
        """All the objects that a method is bound to share one reading."""
        is_bound = hasattr(function, "__self__")
        if is_bound not in self._read:
            from ._typed import Parameters

            self._read[is_bound] = Parameters(function, self._description, self._scope)
        return self._read[is_bound]


def parameters_of(function: Callable[..., Any]) -> list[Parameter]:
    """The parameters, even if a hint names something that only a type checker imports."""
    from inspect import signature

    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return list(signature(function, annotation_format=Format.FORWARDREF).parameters.values())
    return list(signature(function).parameters.values())


def types_in(variables: Mapping[str, Any]) -> dict[str, Any]:
    """The variables that a hint could name. A tool must not keep the others alive."""
    return {
        name: value
        for name, value in variables.items()
        if isinstance(value, ModuleType)
        or callable(value)
        or get_origin(value)
        or type(value).__module__ == "typing"
    }
