"""A function's type hints and docstring, as a tool's definition."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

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
