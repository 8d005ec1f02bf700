"""An invoice assistant: typed tools, a streamed answer, and a payment that needs your approval.

ANTHROPIC_API_KEY=... python examples/python/invoices.py
"""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from toolturn import Agent, Conversation, Event, Stopped, ToolError, tool


@dataclass
class Invoice:
    id: str
    amount: Decimal
    due: date
    paid: bool = False


INVOICES = {
    "inv_42": Invoice("inv_42", Decimal("120.00"), date(2027, 2, 1)),
    "inv_43": Invoice("inv_43", Decimal("75.50"), date(2027, 1, 15), paid=True),
}


@tool(idempotent=True)
def get_invoice(id: str) -> Invoice:
    """Fetch one invoice. Use when the user asks about an invoice's amount, status or due date.

    Args:
        id: The invoice's id, such as inv_42.
    """
    if id not in INVOICES:
        raise ToolError(f"No invoice {id}. These exist: {', '.join(INVOICES)}.")
    return INVOICES[id]


@tool(approval=True, exclusive=True)
def pay_invoice(id: str) -> str:
    """Pay one invoice in full. Use only when the user asks to pay.

    Args:
        id: The invoice's id, such as inv_42.
    """
    invoice = get_invoice(id)
    if invoice.paid:
        raise ToolError(f"{id} is already paid.")
    invoice.paid = True
    return f"Paid ${invoice.amount}."


agent = Agent(
    model="claude-opus-5-5",
    system="You help a customer with their invoices. Be brief.",
    tools=[get_invoice, pay_invoice],
)


def show(event: Event) -> None:
    if event.type == "text":
        print(event.text, end="", flush=True)
    elif event.type == "call_running":
        print(f"[{event.name}]")
    elif event.type == "discard":
        print("\n[that reply broke off]")
    elif event.type == "done":
        print()


def answer(question: str, conversation: Conversation) -> None:
    result = agent.run(question, conversation=conversation, on_event=show)
    while result.stop == "needs_approval":
        for call in result.pending:
            if call.state != "held":
                continue
            if input(f"Allow {call.name}({call.input})? [y/N] ").strip().lower() == "y":
                conversation.approve(call)
            else:
                conversation.deny(call, "The user said no.")
        result = agent.run(conversation=conversation, on_event=show)


def main() -> None:
    conversation = agent.conversation()
    print("Ask about inv_42 or inv_43. Ctrl-C stops an answer, and an empty line quits.")
    while question := input("> ").strip():
        try:
            answer(question, conversation)
        except KeyboardInterrupt:
            print("\n[stopped]")
        except Stopped as stopped:
            print(f"[{stopped}]")


if __name__ == "__main__":
    try:
        main()
    except (EOFError, KeyboardInterrupt):
        print()
