from goalgraph import ToolContext, ToolError, tool

PRICES = {"A17": 4200, "B23": 0}


@tool(effect="read")
def find_order(order: str) -> dict[str, int]:
    """What was paid for an order, in cents."""
    if order not in PRICES:
        raise ToolError(f"there is no order {order}")
    return {"cents": PRICES[order]}


@tool(effect="irreversible", approval=True)
def refund(ctx: ToolContext, order: str, cents: int) -> str:
    """Refund part or all of an order."""
    ctx.progress(f"paying back, with the reference {ctx.idempotency_key}")
    return f"refunded {cents} cents of {order}"
