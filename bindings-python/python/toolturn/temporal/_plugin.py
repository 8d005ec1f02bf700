"""What a worker needs to serve agents."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import timedelta

from temporalio.plugin import SimplePlugin
from temporalio.worker import WorkerConfig

from .._agent import Agent
from .._errors import OptionError
from . import _names
from ._activities import Activities
from ._courier import CourierWorkflow
from ._setup import HEARTBEAT, Served
from ._workflow import ConversationWorkflow

_MOST_EVENTS = 4000
"""An update takes two events, and Temporal allows a run 2,000 updates."""


class AgentPlugin(SimplePlugin):
    """Gives a Temporal `Worker` the workflow and activities that serve conversations."""

    def __init__(
        self,
        agents: Agent | Mapping[str, Agent] | None = None,
        *,
        heartbeat_timeout: timedelta = timedelta(seconds=30),
        max_events: int = _MOST_EVENTS,
    ) -> None:
        """`agents` is one agent, or several by name. A `Replayer` needs none.

        A worker that is silent for `heartbeat_timeout` counts as lost. A workflow continues as new
        once its history has `max_events`.
        """
        if heartbeat_timeout < 2 * HEARTBEAT:
            raise OptionError(f"`heartbeat_timeout` must be at least {2 * HEARTBEAT.seconds} s")
        if not 1 <= max_events <= _MOST_EVENTS:
            raise OptionError(f"`max_events` must be from 1 to {_MOST_EVENTS}")
        named = {_names.DEFAULT_AGENT: agents} if isinstance(agents, Agent) else agents or {}
        own = Activities({n: Served(a, heartbeat_timeout, max_events) for n, a in named.items()})
        super().__init__(
            "toolturn.AgentPlugin",
            workflows=[ConversationWorkflow, CourierWorkflow],
            activities=[own.set_up, own.stow, own.fetch, own.send, own.call, own.review],
        )

    def configure_worker(self, config: WorkerConfig) -> WorkerConfig:
        # By default the SDK holds heartbeats back for most of their timeout, and cancels with them.
        longest = config.get("max_heartbeat_throttle_interval", HEARTBEAT)
        config["max_heartbeat_throttle_interval"] = min(longest, HEARTBEAT)
        return super().configure_worker(config)
