"""Text files in the current folder stand in for the carrier, the mail server and the bank."""

from pathlib import Path

from pydantic import BaseModel

from goalgraph import Deferred, ToolContext, ToolError, tool


class Order(BaseModel):
    email: str
    cents: int


ORDERS = {
    "A17": Order(email="ada@example.com", cents=4200),
    "A18": Order(email="ada@example.com", cents=900),
    "A19": Order(email="ada@example.com", cents=2500),
    "B23": Order(email="bo@example.com", cents=15000),
}


def _append(name: str, line: str) -> None:
    with Path(name).open("a", encoding="utf-8") as file:
        print(line, file=file)


@tool(effect="read", trusted=True)
def find_order(order: str) -> Order:
    """Who placed an order, and what they paid."""
    if order not in ORDERS:
        raise ToolError(f"there is no order {order}")
    return ORDERS[order]


@tool(effect="idempotent")
def order_label(ctx: ToolContext, order: str) -> str:
    """Have the carrier make a return label. Gives its number."""
    _append("carrier.txt", f"{order} {ctx.callback_url}")
    raise Deferred(timeout_seconds=86_400)


@tool(effect="irreversible", content=["text"])
def send_mail(to: str, text: str) -> str:
    """Write to a customer."""
    _append("outbox.txt", f"To {to}: {text}")
    return "sent"


@tool(effect="irreversible", approval=True)
def refund(order: str, cents: int) -> str:
    """Refund part or all of an order."""
    _append("bank.txt", f"{order} {cents}")
    return f"refunded {cents} cents of {order}"


@tool(effect="read", trusted=True)
def total_refunds() -> int:
    """All that has been refunded, in cents."""
    lines = Path("bank.txt").read_text(encoding="utf-8").splitlines() if Path("bank.txt").exists() else []
    return sum(int(line.split()[1]) for line in lines)
