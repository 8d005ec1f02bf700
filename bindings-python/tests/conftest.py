import asyncio
import json
import os
import subprocess
import urllib.request
from contextlib import ExitStack

import pytest


@pytest.fixture(autouse=True)
def _no_live_api(monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith(("ANTHROPIC_", "OPENAI_", "AWS_", "GOOGLE_", "CLOUD_ML_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


@pytest.fixture(params=["run", "arun"])
def run(request):
    """`agent.run`, and `agent.arun` in its place."""
    if request.param == "run":
        return lambda agent, *args, **options: agent.run(*args, **options)
    return lambda agent, *args, **options: asyncio.run(agent.arun(*args, **options))


class Server:
    def __init__(self, url):
        self.url = url

    def requests(self):
        with urllib.request.urlopen(f"{self.url}/requests") as response:
            return json.load(response)


@pytest.fixture
def serve(tmp_path):
    """Starts the scripted model's server on loopback."""
    program = os.environ.get("TOOLTURN_SCRIPTED_SERVER")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run this with scripts/test python")

    def start(replies, **options):
        script = tmp_path / "script.json"
        script.write_text(json.dumps({"replies": replies, **options}))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = stack.enter_context(subprocess.Popen([program, script], text=True, **pipes))
        return Server(process.stdout.readline().strip())

    with ExitStack() as stack:
        yield start
