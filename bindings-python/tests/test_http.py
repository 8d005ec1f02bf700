import asyncio
import gzip
import importlib
import subprocess
import sys
import traceback

import pytest
from helpers import loopback

from toolturn import Agent, OptionError, Response, Stopped
from toolturn.testing import ScriptedModel

KEY = "sk-dummy-0123456789"


def test_the_key_and_base_url_come_from_the_environment(run, serve, monkeypatch):
    server = serve([{"text": "Half an answer, and then", "fault": "drop"}, "Hello."])
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    assert run(Agent(model="m"), "Hi").text == "Hello."
    sent = [(request["path"], request["headers"]["x-api-key"]) for request in server.requests()]
    assert sent == [("/v1/messages", KEY)] * 2


def test_a_missing_key_is_an_error_before_anything_is_sent_or_said(run, serve):
    server = serve([])
    agent = Agent(model="m", base_url=server.url)
    conversation = agent.conversation()
    with pytest.raises(OptionError, match="ANTHROPIC_API_KEY"):
        run(agent, "Hi", conversation=conversation)
    assert server.requests() == conversation.messages() == []


def test_connections_are_reused_and_cookies_are_not():
    model, seen = ScriptedModel(["Hello."], cycle=True), []

    def respond(handler, body):
        seen.append((handler.client_address, handler.headers["cookie"]))
        status, headers, chunks, _ = model.respond(body)
        return status, {**headers, "set-cookie": "a=b"}, b"".join(chunks)

    async def thrice(agent):
        for _ in range(3):
            await agent.arun("Hi")

    with loopback(respond) as url:
        agent = Agent(model="m", base_url=url, api_key=KEY)
        for conversation in None, agent.conversation(), None:
            agent.run("Hi", conversation=conversation)
        asyncio.run(thrice(agent))
    assert seen == [(seen[0][0], None)] * 3 + [(seen[3][0], None)] * 3


@pytest.mark.parametrize("library", ["httpx2", "httpx"])
def test_the_users_own_client(serve, library):
    httpx, server = importlib.import_module(library), serve(["Hello."], cycle=True)
    options = {"model": "m", "base_url": server.url, "api_key": KEY}

    async def main():
        async with httpx.AsyncClient(headers={"x-own": "async"}) as client:
            agent = Agent(**options, http_client=client)
            with pytest.raises(OptionError, match="arun"):
                agent.run("Hi")
            return await agent.arun("Hi")

    with httpx.Client(headers={"x-own": "sync"}) as client:
        agent = Agent(**options, http_client=client)
        done = [agent.run("Hi"), asyncio.run(agent.arun("Hi")), asyncio.run(main())]
    assert [result.text for result in done] == ["Hello."] * 3
    assert [r["headers"]["x-own"] for r in server.requests()] == ["sync", "sync", "async"]


def test_no_redirect_is_followed_even_by_a_client_that_would(run, serve):
    import httpx2

    server = serve([{"status": 307, "headers": {"location": "/elsewhere"}}, "Followed."])
    with httpx2.Client(follow_redirects=True) as client, pytest.raises(Stopped) as raised:
        run(Agent(model="m", base_url=server.url, api_key=KEY, http_client=client), "Hi")
    assert (raised.value.result.error.kind, len(server.requests())) == ("redirect", 1)


def test_the_key_shows_in_no_error(run):
    def echoes(request):
        assert KEY not in repr(request)
        return Response(401, {}, f"Bad key {request.headers['x-api-key']}".encode())

    def raises(request):
        raise OSError(f"Cannot send {request.headers}")

    for transport, message in (echoes, "Bad key"), (raises, "OSError: Cannot send"):
        with pytest.raises(Stopped, match=message) as raised:
            run(Agent(model="m", api_key=KEY, transport=transport, max_retries=0), "Hi")
        result = raised.value.result
        shown = [traceback.format_exception(raised.value), result, result.conversation.snapshot()]
        assert KEY not in repr(shown)


def test_a_transport_may_be_any_function():
    model = ScriptedModel(["Hello."], cycle=True)

    async def sends(request):
        status, headers, chunks, _ = model(request)
        return status, list(headers.items()), b"".join(chunks)

    for transport in sends, lambda request: sends(request), lambda request: model(request):
        assert asyncio.run(Agent(model="m", transport=transport).arun("Hi")).text == "Hello."
    with pytest.raises(OptionError, match="arun"):
        Agent(model="m", transport=sends).run("Hi")


@pytest.mark.parametrize("returned", [None, (200, {}, "text"), (200, {}, 3)])
def test_a_wrong_response_is_an_error_and_is_not_retried(run, returned):
    sent = []
    with pytest.raises(OptionError, match=r"Response|bytes"):
        run(Agent(model="m", transport=lambda request: sent.append(request) or returned), "Hi")
    assert len(sent) == 1


def test_nothing_heavy_is_imported_until_it_is_needed():
    program = """if True:
        import sys, toolturn, toolturn.testing
        heavy = {"asyncio", "docstring_parser", "httpx2", "pydantic", "pydantic_core"}
        echo = toolturn.Tool("echo", "", {"type": "object"}, lambda input: input)
        model = toolturn.testing.ScriptedModel([{"calls": [{"name": "echo"}]}, "Ok."])
        toolturn.Agent(model="m", tools=[echo], transport=model).run("Hi")
        print(heavy & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_compressed_response_is_decoded(run):
    model = ScriptedModel(["Hello."])

    def respond(_, body):
        status, headers, chunks, _ = model.respond(body)
        return status, {**headers, "content-encoding": "gzip"}, gzip.compress(b"".join(chunks))

    with loopback(respond) as url:
        assert (
            run(Agent(model="m", base_url=url, api_key=KEY, max_retries=0), "Hi").text == "Hello."
        )


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize(
    ("response", "complaint"),
    [((200, {}, ["text"]), "must be bytes, not str"), (("200", {}, b""), "needs a status")],
)
def test_a_misshapen_response_is_the_callers_fault(run, is_shared, response, complaint):
    agent = Agent(model="m", transport=lambda _: response)
    with pytest.raises(OptionError, match=complaint):
        run(agent, "Hi", conversation=agent.conversation() if is_shared else None)
