"""An agent's options, as a workflow records them.

A workflow runs on its record and never on the worker's `Agent`, so its history replays whatever
has become of the agent's code.
"""

from __future__ import annotations

import json
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from .._errors import OptionError
from .._json import dump_wire
from .._native import Config, Machine

if TYPE_CHECKING:
    from .._agent import Agent

HEARTBEAT = timedelta(seconds=2)
"""An activity hears of a cancel only in the answer to a heartbeat."""

NEVER_IDLE_MS = 0xFFFF_FFFF
"""A reply reaches the workflow whole, so it is the activity that watches for silence."""

_MAX_HISTORY_BYTES = 32 << 20


class Setup(NamedTuple):
    options: str
    """JSON for the core."""
    idempotent: list[str]
    heartbeat_seconds: float
    max_events: int


class Served:
    """An agent on a worker: what goes into history, and what stays here."""

    def __init__(self, agent: Agent, heartbeat_timeout: timedelta, max_events: int) -> None:
        options = json.loads(agent._options.json)
        if (options.get("max_history_bytes") or 0) > _MAX_HISTORY_BYTES:
            raise OptionError("`max_history_bytes` can be 32 MiB at most, to fit a workflow")
        self.agent = agent
        self.idle_seconds = _idle_seconds(options)
        self._tokens = _take_tokens(options)
        key = agent._reach().credentials()
        secrets = [*self._tokens.values(), key[1].removeprefix("Bearer ") if key else ""]
        # As in the core: one too short to be a secret may be any word.
        self._secrets = [secret.encode() for secret in secrets if len(secret) >= 8]

        delay_ms = 2 * HEARTBEAT // timedelta(milliseconds=1)
        options["abort_grace_ms"] = agent.conversation()._machine.abort_grace_ms() + delay_ms
        options["idle_timeout_ms"] = NEVER_IDLE_MS
        idempotent = [name for name, tool in agent.tools.items() if tool.flags.get("idempotent")]
        seconds = heartbeat_timeout.total_seconds()
        self.setup = Setup(dump_wire(options), idempotent, seconds, max_events)

    def with_tokens(self, body: bytes) -> bytes:
        """The request as it goes out. `params` come first in it, before anybody's text."""
        for stand_in, token in self._tokens.items():
            body = body.replace(dump_wire(stand_in).encode(), dump_wire(token).encode(), 1)
        return body

    def redact(self, data: bytes) -> bytes:
        """`data` without the secrets that a server or a client may have echoed."""
        for secret in self._secrets:
            data = data.replace(secret, b"[redacted]")
        return data


def _take_tokens(options: dict[str, Any]) -> dict[str, str]:
    """Swaps the tokens of remote MCP servers for stand-ins, and returns them by stand-in."""
    tokens = {}
    for server in (options.get("params") or {}).get("mcp_servers") or ():
        if token := server.get("authorization_token"):
            stand_in = server["authorization_token"] = f"toolturn token of {server.get('name')}"
            tokens[stand_in] = token
    return tokens


def _idle_seconds(options: dict[str, Any]) -> float:
    """`idle_timeout_ms`, or the core's default for these options."""
    probe = Machine(Config(dump_wire({**options, "deadline_ms": None})))
    probe.say("?", False)
    probe.poll(0)
    return float(probe.poll(0)[1]) / 1000
