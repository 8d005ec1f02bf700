"""Runs the guide's snippets against a model on loopback. As a program, runs the quick start."""

import json
import os
import re

from helpers import ROOT, calls, loopback

from toolturn.testing import ScriptedModel

SCRIPTS = {
    "What do I owe on inv_42?": [calls("get_invoice", id="inv_42"), "You owe $120."],
    "What is my balance, as JSON?": ['{"dollars": 120}'],
    "Pay 120 dollars tomorrow.": [calls("pay", amount="120", on="2027-01-03"), "Scheduled."],
    "What is 1234 + 4321?": [calls("add", a=1234, b=4321), "5555"],
}


def snippets(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)


def respond(_, body):
    messages = json.loads(body)["messages"]
    assert "is_error" not in json.dumps(messages)
    model = ScriptedModel(SCRIPTS[messages[0]["content"]], stateless=True)
    status, headers, chunks, _ = model.respond(body)
    return status, headers, b"".join(chunks)


def execute(sources, setenv):
    """Runs the snippets in order, as one program, and returns its variables."""
    with loopback(respond) as url:
        setenv("ANTHROPIC_BASE_URL", url)
        setenv("ANTHROPIC_API_KEY", "dummy")
        setenv("NO_PROXY", "127.0.0.1")
        variables = {"__name__": "__main__"}
        for source in sources:
            exec(source, variables)
        return variables


if __name__ == "__main__":
    result = execute(snippets("docs/python.md")[:1], os.environ.__setitem__)["result"]
    assert (result.text, result.usage.tools["get_invoice"].calls) == ("You owe $120.", 1)
