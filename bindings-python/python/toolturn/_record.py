"""The base of the plain data classes. `dataclasses` would double the time to import."""

from __future__ import annotations

import reprlib
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform

    @dataclass_transform(kw_only_default=True)
    class _Fields: ...

else:
    _Fields = SimpleNamespace

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 200


class Record(_Fields):
    """Named values that compare, pickle and print."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as data that `json.dumps` takes."""
        return {name: _plain(value) for name, value in self._fields().items()}

    def _fields(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __reduce__(self) -> tuple[Any, ...]:
        # A subclass's `__init__` may need arguments.
        return _blank, (type(self),), vars(self)

    def __repr__(self) -> str:
        fields = (f"{name}={_brief.repr(value)}" for name, value in self._fields().items())
        return f"{type(self).__name__}({', '.join(fields)})"


def _blank(cls: type[Record]) -> Record:
    return cls.__new__(cls)


def _plain(value: object) -> object:
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value
