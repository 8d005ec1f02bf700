"""Vertex and Bedrock, through the official SDK's client, which signs and unwraps AWS's frames."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote

import anthropic
import httpx2

from ._errors import OptionError
from ._http import CONNECT_SECONDS, ClientTransport, aresponse_of, response_of
from ._transport import Request, Response

__all__ = ["SdkTransport"]


class SdkTransport(ClientTransport):
    """Sends each request's bytes with `client`, to its base URL and with its credentials.

    An `Agent` takes its `platform` from here. The client's own retries are turned off.
    """

    def __init__(self, client: Any) -> None:
        """Takes `AnthropicVertex`, `AnthropicBedrock`, `AnthropicBedrockMantle` or async twins."""
        self._is_async = hasattr(client, "__aenter__")
        self._prefix = ""
        match client:
            case anthropic.AnthropicVertex() | anthropic.AsyncAnthropicVertex():
                if not client.project_id:
                    raise OptionError("the Vertex client needs a `project_id`")
                project, region = (quote(s, safe=":") for s in (client.project_id, client.region))
                self.platform, self._prefix = "vertex", f"/projects/{project}/locations/{region}"
            case anthropic.AnthropicBedrock() | anthropic.AsyncAnthropicBedrock():
                self.platform = "bedrock"
                # For the sake of middleware, the SDK turns AWS's frames into server-sent events.
                client = client.with_middleware(_apass_on if self._is_async else _pass_on)
            case anthropic.AnthropicBedrockMantle() | anthropic.AsyncAnthropicBedrockMantle():
                self.platform = "bedrock-messages"
            case _:
                kind = type(client).__name__
                raise OptionError(
                    f"expected the official SDK's Vertex or Bedrock client, not {kind}"
                )
        self._client = client

    def _send(self, request: Request) -> Response:
        try:
            return response_of(self._post(request))
        except anthropic.APIStatusError as error:
            return response_of(error.response)
        except anthropic.APIConnectionError as error:
            raise _cause(error) from None

    async def _asend(self, request: Request) -> Response:
        try:
            return aresponse_of(await self._post(request))
        except anthropic.APIStatusError as error:
            return aresponse_of(error.response)
        except anthropic.APIConnectionError as error:
            raise _cause(error) from None

    def _post(self, request: Request) -> Any:
        # The base URL of the Messages endpoint on Bedrock ends in this already.
        path = self._prefix + request.path.removeprefix("/anthropic")
        timeout = httpx2.Timeout(request.timeout, connect=CONNECT_SECONDS)
        options = {"headers": request.headers, "timeout": timeout}
        return self._client.post(
            path,
            content=request.body,
            cast_to=httpx2.Response,
            options={**options, "max_retries": 0, "follow_redirects": False},
            # Only a reply that is asked for as a stream has AWS's frames.
            stream=not path.endswith("/invoke"),
        )

    def __repr__(self) -> str:
        return f"<SdkTransport platform={self.platform!r}>"


def _cause(error: Exception) -> BaseException:
    """The SDK's own message is only "Connection error"."""
    return error.__cause__ or error


def _pass_on(request: Any, send: Any) -> Any:
    return send(request)


async def _apass_on(request: Any, send: Any) -> Any:
    return await send(request)
