"""Prints the spans of a run, and what it cost. The model is a script, so this needs no key."""

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

from toolturn import Agent, tool
from toolturn.otel import OpenTelemetry
from toolturn.testing import ScriptedModel

# For a back end, put an OTLP exporter in a BatchSpanProcessor here.
provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter()))
trace.set_tracer_provider(provider)


@tool
def list_invoices() -> list[str]:
    """List the open invoices. Use when the user asks what is owed."""
    return [f"inv_{number}" for number in range(200)]


agent = Agent(
    model="claude-opus-5-5",
    tools=[list_invoices],
    prices={"input": 5, "output": 25},
    transport=ScriptedModel([{"calls": [{"name": "list_invoices"}]}, "200 are open."]),
    telemetry=OpenTelemetry(name="billing"),
)
print(agent.run("What do I owe?").usage)
