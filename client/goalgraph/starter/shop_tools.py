from dataclasses import dataclass

from goalgraph import ToolContext, ToolError, tool

PRICES = {"A17": 4200, "B23": 0}


@dataclass
class Order:
    cents: int


@tool(effect="read")
def find_order(order: str) -> Order:
    """What was paid for an order, in cents."""
    if order not in PRICES:
        raise ToolError(f"there is no order {order}")
    return Order(PRICES[order])


@tool(effect="irreversible", approval=True)
def refund(ctx: ToolContext, order: str, cents: int) -> str:
    """Refund part or all of an order."""
    ctx.progress(f"paying back, with the reference {ctx.idempotency_key}")
    return f"refunded {cents} cents of {order}"
