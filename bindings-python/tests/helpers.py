import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from toolturn import Agent
from toolturn.testing import ScriptedModel

ROOT = Path(__file__).parents[2]
PATIENCE = 30
"""Seconds after which a test that waits for another thread fails."""


def calls(*names, **input):
    """A reply that calls these tools. Their ids are their positions, from `c0`."""
    return {"calls": [{"id": f"c{i}", "name": n, "input": input} for i, n in enumerate(names)]}


def scripted(replies, *tools, **options):
    model = ScriptedModel(replies)
    return Agent(model="m", tools=tools, transport=model, **options), model


def results(conversation):
    """Each result's content, by call id, after `error: ` if it is one."""
    lists = (m["content"] for m in conversation.messages() if isinstance(m["content"], list))
    blocks = [block for blocks in lists for block in blocks if block["type"] == "tool_result"]
    return {
        b["tool_use_id"]: f"error: {b['content']}" if b.get("is_error") else b.get("content")
        for b in blocks
    }


@contextmanager
def loopback(respond):
    """A server that answers with `respond(handler, body)`: a status, headers and bytes."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            status, headers, body = respond(
                self, self.rfile.read(int(self.headers["content-length"]))
            )
            self.send_response(status)
            for name, value in {**headers, "content-length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
