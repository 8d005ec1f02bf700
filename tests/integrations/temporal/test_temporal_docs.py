"""The guide's quick start and the example, as programs."""

import os
import re
import subprocess
import sys

from temporal_support import ROOT, calls, scripted_server

PAY = calls("pay_invoice", id="inv_42")


def environment(address, url):
    model = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
    return {**os.environ, **model, "TEMPORAL_ADDRESS": address}


def test_the_quick_start(address, tmp_path):
    page = (ROOT / "docs/temporal.md").read_text("utf-8")
    source = re.search(r"```python\n(.*?)```", page, re.S)[1].replace("127.0.0.1:7233", address)
    with scripted_server(tmp_path, [PAY, "Paid."], stateless=True) as url:
        env = environment(address, url)
        assert b"Paid.\n" in subprocess.check_output([sys.executable, "-c", source], env=env)


def test_the_example_remembers_between_chats(address, tmp_path):
    program = [sys.executable, ROOT / "examples/python/durable.py"]
    with scripted_server(tmp_path, [PAY, "Not paid.", PAY, "Paid."], stateless=True) as url:
        env = environment(address, url)
        with subprocess.Popen([*program, "worker"], env=env) as worker:
            try:
                shown = [
                    subprocess.check_output([*program, "chat", "ada"], input=typed, env=env)
                    for typed in (b"Pay it\nn\n", b"Pay it after all\ny\n")
                ]
            finally:
                worker.kill()
    assert b"[y/n] Not paid." in shown[0]
    assert b"[y/n] Paid." in shown[1]
