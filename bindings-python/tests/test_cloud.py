"""The official SDK's clients against loopback, with dummy credentials that need no lookup."""

import asyncio
import base64
import json
import struct
import zlib

import pytest
from helpers import calls, loopback, results

from toolturn import Agent, OptionError, Stopped, tool
from toolturn.testing import ScriptedModel

anthropic = pytest.importorskip("anthropic")

from botocore.auth import SigV4Auth  # noqa: E402
from botocore.awsrequest import AWSRequest  # noqa: E402
from botocore.credentials import Credentials  # noqa: E402

from toolturn.cloud import SdkTransport  # noqa: E402

AWS = {"aws_access_key": "AKIDUMMY", "aws_secret_key": "dummy-secret", "aws_region": "us-east-1"}
GOOGLE = {"access_token": "dummy-token", "project_id": "p", "region": "us-east5"}
VERTEX = "/v1/projects/p/locations/us-east5/publishers/anthropic/models/claude-opus-5-5"
CLIENTS = {
    "AnthropicVertex": (GOOGLE, "/v1", f"{VERTEX}:rawPredict", f"{VERTEX}:streamRawPredict"),
    "AnthropicBedrock": (
        AWS,
        "",
        "/model/claude-opus-5-5/invoke",
        "/model/claude-opus-5-5/invoke-with-response-stream",
    ),
    "AnthropicBedrockMantle": (
        AWS,
        "/anthropic",
        "/anthropic/v1/messages",
        "/anthropic/v1/messages",
    ),
}


@pytest.fixture(autouse=True)
def _no_credential_lookup(monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE":
        monkeypatch.setenv(name, str(tmp_path / "absent"))


def frame(payload, **headers):
    """One message of AWS's event stream."""
    head = b""
    for name, value in headers.items():
        name = f":{name.replace('_', '-')}".encode()
        head += bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value.encode()
    prelude = struct.pack(">II", 16 + len(head) + len(payload), len(head))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + head + payload
    return message + struct.pack(">I", zlib.crc32(message))


def as_frame(event):
    data = event.partition(b"data: ")[2].strip()
    if event.startswith(b"event: error"):
        return frame(
            b'{"message":"Slow down"}',
            message_type="exception",
            exception_type="throttlingException",
        )
    payload = json.dumps({"bytes": base64.b64encode(data).decode()}).encode()
    return frame(payload, message_type="event", event_type="chunk")


def is_authorised(handler, body):
    given = handler.headers["authorization"]
    if given.startswith("Bearer"):
        return given == "Bearer dummy-token"
    scope, names, signature = (part.rpartition("=")[2] for part in given.split(", "))
    headers = {name: handler.headers[name] for name in names.split(";")}
    request = AWSRequest("POST", f"http://{handler.headers['host']}{handler.path}", headers, body)
    request.context["timestamp"] = handler.headers["x-amz-date"]
    signer = SigV4Auth(Credentials("AKIDUMMY", "dummy-secret"), scope.split("/")[3], "us-east-1")
    text = signer.string_to_sign(request, signer.canonical_request(request))
    return signature == signer.signature(text, request)


def converse(name, mode, replies, *, model="claude-opus-5-5", **options):
    """Runs an agent through a client, and returns the result, its events and the requests."""
    script, seen, events = ScriptedModel(replies), [], []

    def respond(handler, body):
        seen.append((handler.path, handler.headers, body))
        if not is_authorised(handler, body):
            return 403, {}, b'{"message":"Bad signature"}'
        is_framed = handler.path.endswith("-stream")
        request = {"model": "m", "stream": is_framed, **json.loads(body)}
        status, headers, chunks, _ = script.respond(json.dumps(request).encode())
        if is_framed and status == 200:
            headers, chunks = (
                {"content-type": "application/vnd.amazon.eventstream"},
                map(as_frame, chunks),
            )
        return status, headers, b"".join(chunks)

    def agent_on(client):
        tools = [tool(lambda: "pong", name="ping")]
        return Agent(model=model, tools=tools, transport=SdkTransport(client), **options)

    async def main(arguments):
        async with getattr(anthropic, f"Async{name}")(**arguments) as client:
            return await agent_on(client).arun("Hi", on_event=events.append)

    with loopback(respond) as url:
        credentials, base, *_ = CLIENTS[name]
        arguments = {**credentials, "base_url": url + base}
        if mode == "async client":
            return asyncio.run(main(arguments)), events, seen
        with getattr(anthropic, name)(**arguments) as client:
            if mode == "arun":
                return (
                    asyncio.run(agent_on(client).arun("Hi", on_event=events.append)),
                    events,
                    seen,
                )
            return agent_on(client).run("Hi", on_event=events.append), events, seen


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("mode", ["run", "arun", "async client"])
@pytest.mark.parametrize("name", CLIENTS)
def test_a_signed_round_trip_with_a_retry_in_the_core(name, mode, stream, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-dummy-for-another-provider")
    replies = [{"status": 429, "headers": {"retry-after-ms": 1}}, calls("ping"), "Hello."]
    result, events, seen = converse(name, mode, replies, stream=stream)
    assert (result.text, results(result.conversation)) == ("Hello.", {"c0": "pong"})
    assert [event.error.status for event in events if event.type == "retry"] == [429]
    assert [path for path, _, _ in seen] == [CLIENTS[name][2 + stream]] * 3
    assert all("x-api-key" not in headers for _, headers, _ in seen)
    assert ("model" in json.loads(seen[0][2])) == name.endswith("Mantle")


def test_an_arn_and_betas_on_bedrock():
    arn = "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc"
    _, _, [(path, _, body)] = converse(
        "AnthropicBedrock", "run", ["Hello."], model=arn, betas=["b"]
    )
    assert path == f"/model/{arn.replace('/', '%2F')}/invoke-with-response-stream"
    assert json.loads(body)["anthropic_beta"] == ["b"]


def test_an_exception_frame_is_retried():
    replies = [{"text": "Half of a long answer", "fault": "error"}, "Hello."]
    result, events, _ = converse("AnthropicBedrock", "run", replies)
    assert result.text == "Hello."
    assert [event.error.message for event in events if event.type == "retry"] == ["Slow down"]


@pytest.mark.parametrize(("status", "kind"), [(403, "permission"), (307, "redirect")])
def test_a_refusal_stops_the_run(status, kind):
    with pytest.raises(Stopped) as raised:
        converse(
            "AnthropicVertex", "run", [{"status": status, "headers": {"location": "/x"}}, "No."]
        )
    assert raised.value.result.error.kind == kind


def test_a_wrong_client_is_named():
    with pytest.raises(OptionError, match="not str"):
        SdkTransport("bedrock")
