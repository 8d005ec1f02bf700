"""The guide's snippets and the examples."""

import importlib.util
import os
import subprocess
import sys

import pytest
from helpers import ROOT, calls
from snippets import execute, snippets


@pytest.mark.parametrize(
    ("page", "last_line"),
    [("docs/python.md", "You owe $120."), ("bindings-python/README.md", "5555")],
)
def test_snippets(page, last_line, monkeypatch, capsys):
    has_sdk = importlib.util.find_spec("anthropic")
    execute([s for s in snippets(page) if has_sdk or "from anthropic" not in s], monkeypatch.setenv)
    assert capsys.readouterr().out.splitlines()[-1] == last_line


def example(name, server, typed=""):
    env = {**os.environ, "ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "dummy"}
    command = [sys.executable, ROOT / "examples/python" / name]
    return subprocess.check_output(command, input=typed, env=env, text=True)


def test_the_invoice_assistant(serve):
    pay = calls("pay_invoice", id="inv_42")
    server = serve([calls("get_invoice", id="inv_42"), "$120.", pay, "Not paid.", pay, "Paid."])
    shown = example("invoices.py", server, "What do I owe?\nPay it\nn\nPay it after all\ny\n")
    assert (shown.count("Allow pay_invoice"), shown.count("[pay_invoice]")) == (2, 1)
    sent = server.requests()[-1]["body"]
    assert all(text in sent for text in ("2027-02-01", "The user said no.", "Paid $120.00."))


def test_the_loop_by_hand(serve):
    server = serve([calls("get_time"), {"text": "It is about to be", "fault": "drop"}, "Noon."])
    assert example("by_hand.py", server).endswith("Noon.\n[end_turn]\n")


def test_moving_over(serve):
    pytest.importorskip("anthropic")
    server = serve(
        [{"calls": [{"name": "get_weather", "input": {"city": "Oslo"}}]}, "Rain."], cycle=True
    )
    assert example("migrate.py", server) == "0: Rain.\n1: Rain.\n2: Rain.\n3: Rain.\n"
