from shop_tools import find_order, refund

from goalgraph import plan, task, when


@plan
def refund_order(order: str = "A17") -> str:
    """Refund an order in full."""
    paid = task(find_order, role="billing")(order=order)
    with when(paid.cents > 0):
        return task(refund, role="billing")(order=order, cents=paid.cents)
