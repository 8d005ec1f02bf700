"""Conversations as Temporal workflows. `docs/temporal.md` is the guide."""

from importlib.util import find_spec

if find_spec("temporalio") is None:
    raise ModuleNotFoundError(
        "toolturn.temporal needs Temporal's SDK: install `toolturn[temporal]`", name="temporalio"
    )

from ._client import DurableConversation, DurableResult
from ._plugin import AgentPlugin

__all__ = ["AgentPlugin", "DurableConversation", "DurableResult"]
