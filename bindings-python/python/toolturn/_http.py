"""Transports on httpx2, or on the user's own client, which may be httpx's."""

from __future__ import annotations

import os
from collections.abc import AsyncGenerator, Generator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ._errors import OptionError
from ._native import VERSION
from ._threads import in_thread
from ._transport import Request, Response

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

CONNECT_SECONDS = 10.0
_IDLE_CONNECTIONS = 100

# Agents share clients, and with them connections, so an agent is cheap and needs no closing.
_clients: dict[AbstractEventLoop | None, Any] = {}
_closers: dict[AbstractEventLoop, AsyncGenerator[None]] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_clients.clear)


class ClientTransport:
    """A transport on a client that is blocking or async. A blocking one serves `arun` too."""

    _is_async: bool

    def __call__(self, request: Request) -> Response:
        if self._is_async:
            raise OptionError("the client is async: use `arun` or `astream`")
        return self._send(request)

    async def asend(self, request: Request) -> Response:
        """Serves `arun` and `astream`."""
        return await (self._asend(request) if self._is_async else in_thread(self._send, request))

    def _send(self, request: Request) -> Response:
        raise NotImplementedError

    async def _asend(self, request: Request) -> Response:
        raise NotImplementedError


class OwnClient(ClientTransport):
    """Sends with the user's `http_client`."""

    def __init__(self, client: Any) -> None:
        if not hasattr(client, "build_request"):
            raise OptionError("`http_client` must be a Client or AsyncClient of httpx2 or httpx")
        self._client, self._is_async = client, hasattr(client, "aclose")

    def _send(self, request: Request) -> Response:
        return response_of(_post(self._client, request))

    async def _asend(self, request: Request) -> Response:
        return aresponse_of(await _post(self._client, request))


class SharedClients:
    """The default transport."""

    def __call__(self, request: Request) -> Response:
        client = _clients.get(None) or _clients.setdefault(None, _new("Client"))
        return response_of(_post(client, request))

    async def asend(self, request: Request) -> Response:
        return aresponse_of(await _post(await _client_of_loop(), request))


def response_of(response: Any) -> Response:
    def raw() -> Generator[bytes]:
        yield from response.stream
        response.close()

    body = raw() if _is_raw(response) else response.iter_bytes()
    return Response(response.status_code, response.headers, body, response.close)


def aresponse_of(response: Any) -> Response:
    async def raw() -> AsyncGenerator[bytes]:
        async for chunk in response.stream:
            yield chunk
        await response.aclose()

    body = raw() if _is_raw(response) else response.aiter_bytes()
    return Response(response.status_code, response.headers, body, response.aclose)


def _is_raw(response: Any) -> bool:
    """Whether the body can skip httpx's decoders, which take longer than the core does."""
    return not response.is_stream_consumed and "content-encoding" not in response.headers


@lru_cache(maxsize=64)
def _parsed(url_class: Any, url: str) -> Any:
    return url_class(url)


def _post(client: Any, request: Request) -> Any:
    # A client's own read timeout, 5 s by default, is too short for a model that thinks.
    own, seconds = client.timeout, request.timeout
    timeout = {"connect": own.connect, "read": seconds, "write": seconds, "pool": own.pool}
    url = _parsed(client.base_url.__class__, request.url)
    built = client.build_request("POST", url, content=request.body, extensions={"timeout": timeout})
    # httpx takes twice as long to merge headers as to set them.
    for name, value in request.headers.items():
        built.headers[name] = value
    return client.send(built, stream=True, follow_redirects=False)


def _new(kind: str) -> Any:
    from http.cookiejar import CookieJar, DefaultCookiePolicy

    import httpx2

    return getattr(httpx2, kind)(
        headers={"user-agent": f"toolturn-python/{VERSION}"},
        # One agent's cookies must not go out with another's key.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=_IDLE_CONNECTIONS),
    )


async def _client_of_loop() -> Any:
    """Connections belong to one event loop, so each loop has a client."""
    import asyncio

    loop = asyncio.get_running_loop()
    if loop not in _clients:
        for old in [old for old in list(_closers) if old.is_closed()]:
            _forget(old)
        _clients[loop] = _new("AsyncClient")
        _closers[loop] = _close_with(loop)
        await anext(_closers[loop])
    return _clients[loop]


async def _close_with(loop: AbstractEventLoop) -> AsyncGenerator[None]:
    """Closing unfinished async generators is the only hook that a loop has for its end."""
    try:
        yield
    finally:
        if client := _forget(loop):
            await client.aclose()


def _forget(loop: AbstractEventLoop) -> Any:
    client = _clients.pop(loop, None)
    _closers.pop(loop, None)
    return client
