"""The second launch of the relaunch example, in Python."""

from pathlib import Path

from toolturn import Agent, tool

ledger = Path("ledger.txt")


@tool
def pay(id: str) -> None:
    """Pay one invoice."""
    ledger.write_text(f"{ledger.read_text()}paid {id}\n")


@tool
def list_payments() -> str:
    """List the payments that were made."""
    return ledger.read_text()


agent = Agent(model="claude-opus-5-5", tools=[pay, list_payments])
print(agent.run(conversation=agent.restore(Path("conversation.snapshot").read_bytes())).text)
