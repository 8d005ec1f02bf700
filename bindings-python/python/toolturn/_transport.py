"""A transport is any function from a `Request` to a `Response`."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Iterable
from typing import NamedTuple, TypeAlias

from ._conversation import Headers
from ._errors import OptionError
from ._threads import in_thread


class Request:
    """An HTTP POST. `headers` holds the key, so the repr leaves them out."""

    __slots__ = ("body", "headers", "path", "timeout", "url")

    def __init__(
        self, url: str, path: str, headers: dict[str, str], body: bytes, timeout: float | None
    ) -> None:
        self.url, self.path, self.headers, self.body = url, path, headers, body
        self.timeout = timeout
        """The seconds of silence after which the transport should give up."""

    def __repr__(self) -> str:
        return f"<Request POST {self.path} bytes={len(self.body)}>"


class Response(NamedTuple):
    """A response, of any status. A plain tuple of the first three serves too."""

    status: int
    headers: Headers
    body: bytes | Iterable[bytes] | AsyncIterable[bytes]
    """The whole body, or its chunks as they arrive. An async iterable needs `arun` or `astream`."""
    close: Callable[[], object] | None = None
    """Called once the body has been read or given up. It may be async where the body is."""


_Returned: TypeAlias = (
    Response | tuple[int, Headers, bytes | Iterable[bytes] | AsyncIterable[bytes]]
)

Transport: TypeAlias = Callable[[Request], _Returned | Awaitable[_Returned]]
"""An object may also have an async method `asend`, for `arun`, and a default `platform`."""


def chunks_of(response: Response) -> Iterable[bytes]:
    body = response.body
    if isinstance(body, bytes | bytearray | str):
        return (body,)
    if not isinstance(body, Iterable):
        raise OptionError("a response's body must be bytes, or chunks; async ones need `arun`")
    return body


def achunks_of(response: Response) -> AsyncIterable[bytes]:
    return response.body if isinstance(response.body, AsyncIterable) else _awaited(response)


async def _awaited(response: Response) -> AsyncGenerator[bytes]:
    chunks = chunks_of(response)
    if isinstance(chunks, list | tuple):
        for chunk in chunks:
            yield chunk
        return
    # Any other iterator may block.
    iterator = iter(chunks)
    while (part := await in_thread(next, iterator, None)) is not None:
        yield part


def as_chunk(chunk: object) -> bytes:
    if not isinstance(chunk, bytes | bytearray):
        raise OptionError(f"a response's body must be bytes, not {type(chunk).__name__}")
    return bytes(chunk)


def as_response(returned: object) -> Response:
    if isinstance(returned, Response):
        return returned
    if isinstance(returned, tuple) and len(returned) == 3:
        return Response(*returned)
    if close := getattr(returned, "close", None):
        close()
    if isinstance(returned, Awaitable):
        raise OptionError("the transport is async: use `arun` or `astream`")
    kind = type(returned).__qualname__
    raise OptionError(f"a transport returns a toolturn.Response, not {kind}")
