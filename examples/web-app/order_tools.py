from goalgraph import ToolContext, tool

ORDERS = {"ada": {"A17": 4200}, "bo": {"B23": 15000}}


@tool(effect="read")
def my_orders(ctx: ToolContext) -> dict[str, int]:
    """What the customer paid for each order, in cents."""
    ctx.progress("Looking up your orders")
    return ORDERS.get(ctx.context["user"], {})  # No model can see or change who that is.
