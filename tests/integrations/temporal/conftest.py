import asyncio
import os
import socket
import subprocess
import time

import pytest
from temporal_support import PATIENCE, connect


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    """A development server on loopback, with no UI and no check for new versions."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        *(
            "temporal",
            "server",
            "start-dev",
            "--headless",
            "--ip",
            "127.0.0.1",
            "--port",
            str(port),
        ),
        *("--disable-config-file", "--disable-config-env", "--log-level", "error"),
        *("--dynamic-config-value", "frontend.enableServerVersionCheck=false"),
    ]
    home = tmp_path_factory.mktemp("temporal")
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    with (home / "log").open("w") as log:
        server = subprocess.Popen(command, env=env, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + PATIENCE
        while not asyncio.run(is_ready(f"127.0.0.1:{port}")):
            assert server.poll() is None, (home / "log").read_text()
            assert time.monotonic() < deadline
            time.sleep(0.2)
        yield f"127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


async def is_ready(address):
    try:
        await (await connect(address)).count_workflows()
    except Exception:
        return False
    return True


@pytest.fixture(autouse=True)
def _quiet_environment(monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith(("ANTHROPIC_", "OPENAI_", "TEMPORAL_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    # The SDK would take two seconds without the processor for a deadlock.
    monkeypatch.setenv("TEMPORAL_DEBUG", "1")
