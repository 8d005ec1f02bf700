"""Python values as JSON text."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ._errors import OptionError, ToolturnError
from ._native import dump_plain


def jsonable(value: object) -> Any:
    """Dates, decimals, models and the like, as the data that pydantic makes of them."""
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value, by_alias=True, fallback=_container)


def _container(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterator):
        return list(value)
    raise TypeError(f"a value of type {type(value).__qualname__} cannot be written as JSON")


def _sdk_object(value: Any) -> object:
    """An object of an official SDK, as that SDK would send it."""
    if not hasattr(value, "model_dump"):
        return jsonable(value)
    private = getattr(value, "__api_exclude__", None)
    data = value.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=private)
    if data.get("type") == "message" and "role" in data:
        return {"role": data["role"], "content": data.get("content")}
    return data


def _encoder(default: Any) -> json.JSONEncoder:
    return json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=default)


_VALUES = _encoder(jsonable)
_WIRE = _encoder(_sdk_object)


def dump_wire(data: object, fault: type[ToolturnError] = OptionError) -> str:
    """Messages, blocks or options, which may hold an official SDK's objects."""
    try:
        return dump_plain(data) or _WIRE.encode(data)
    except (TypeError, ValueError, RecursionError) as error:
        raise fault(f"expected JSON data: {error}") from error


def dump_value(value: object) -> str:
    """What a tool has returned."""
    try:
        return dump_plain(value) or _VALUES.encode(value)
    except TypeError:
        # `default` is not asked about keys, such as dates and enums.
        return _VALUES.encode(jsonable(value))


def as_text(data: object, fault: type[ToolturnError]) -> str:
    """JSON text as it is, and anything else written as JSON."""
    if isinstance(data, bytes | bytearray):
        return data.decode(errors="replace")
    return data if isinstance(data, str) else dump_wire(data, fault)
