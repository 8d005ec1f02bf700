"""What goes into a message or a tool's result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from ._errors import ContentError
from ._json import dump_value, dump_wire
from ._record import Record

if TYPE_CHECKING:
    from ._native import _Part, _Parts


class Content(Record):
    """One part of a message or a result."""

    def _part(self) -> _Part:
        raise NotImplementedError


class Text(Content):
    """Text. It stays text, whatever it looks like."""

    text: str

    def __init__(self, text: str) -> None:
        self.text = _checked(text, "text")

    def _part(self) -> _Part:
        return self.text


class Image(Content):
    """A JPEG, PNG, GIF or WebP image. `data` is the file's bytes, not base64."""

    data: bytes
    media_type: str

    def __init__(self, data: bytes, media_type: str) -> None:
        self.data, self.media_type = _bytes(data), _checked(media_type, "media_type")

    def _part(self) -> _Part:
        return self.data, self.media_type


class Document(Content):
    """A PDF, or `text/plain` that the model can cite. `data` is the file's bytes, not base64."""

    data: bytes
    media_type: str
    title: str

    def __init__(self, data: bytes, media_type: str = "application/pdf", title: str = "") -> None:
        self.data, self.media_type = _bytes(data), _checked(media_type, "media_type")
        self.title = _checked(title, "title")

    def _part(self) -> _Part:
        return self.data, self.media_type, self.title


class SearchResult(Content):
    """A passage that the model can cite."""

    source: str
    title: str
    text: str

    def __init__(self, source: str, title: str, text: str) -> None:
        self.source, self.title = _checked(source, "source"), _checked(title, "title")
        self.text = _checked(text, "text")

    def _part(self) -> _Part:
        return self.source, self.title, self.text


class Block(Content):
    """Any content block in the API's own form, such as `browser_state` or an image by URL."""

    block: Mapping[str, Any]

    def __init__(self, block: Mapping[str, Any]) -> None:
        self.block = block

    def _part(self) -> _Part:
        return (dump_wire(self.block, ContentError),)


Body: TypeAlias = str | Content | Sequence[str | Content | Mapping[str, Any]]
"""Text, or parts. In a list, a dict or an SDK's object is a block in the API's own form."""


class ToolResult(Record):
    """A tool's result, for rich content or an error."""

    content: Body | Mapping[str, Any]
    """Text or parts. A dict becomes JSON text."""
    is_error: bool
    running: bool
    """Whether the tool goes on in the background, so that a later result will end the call."""
    exception: BaseException | None
    """What the tool raised. The model never sees it."""

    def __init__(
        self,
        content: Body | Mapping[str, Any] = "",
        is_error: bool = False,
        *,
        running: bool = False,
        exception: BaseException | None = None,
    ) -> None:
        self.content, self.is_error = content, is_error
        self.running, self.exception = running, exception

    @classmethod
    def of(cls, value: object) -> ToolResult:
        """The result for what a tool has returned. Anything but text and content becomes JSON."""
        if isinstance(value, (str, Content)):
            return cls(value)
        if isinstance(value, ToolResult):
            return value
        if value is None:
            return cls()
        if isinstance(value, list | tuple) and any(isinstance(item, Content) for item in value):
            return cls([p if isinstance(p, str | Content) else dump_value(p) for p in value])
        return cls(dump_value(value))

    def _output(self) -> tuple[_Parts, str]:
        status = "error" if self.is_error else "running" if self.running else "ok"
        content = self.content
        if isinstance(content, str):
            return content, status
        return dump_value(content) if isinstance(content, Mapping) else parts(content), status


class Deferred(Record):
    """Return this from a tool whose result will come later, through `Conversation.answer`."""


def parts(body: Body) -> _Parts:
    """Content as the native module takes it."""
    if isinstance(body, str):
        return body
    if isinstance(body, Content):
        return [body._part()]
    if not isinstance(body, list | tuple):
        raise ContentError(f"content must be text or a list of parts, not {type(body).__name__}")
    return [_part(item) for item in body]


def _part(item: Any) -> _Part:
    if isinstance(item, str):
        return item
    return (item if isinstance(item, Content) else Block(item))._part()


def _checked(text: object, name: str) -> str:
    if not isinstance(text, str):
        raise ContentError(f"`{name}` must be a string, not {type(text).__name__}")
    return text


def _bytes(data: object) -> bytes:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise ContentError(f"`data` must be the file's bytes, not {type(data).__name__}")
    return bytes(data)
