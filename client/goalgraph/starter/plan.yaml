# The plan of shop_plans.py, as YAML. Keep whichever you like better.
description: Refund an order in full.
inputs:
  order: {type: string, default: A17}
tasks:
  - id: find_order
    role: billing
    tool: find_order
    args: {order: "${inputs.order}"}
  - id: refund
    role: billing
    tool: refund
    args: {order: "${inputs.order}", cents: "${find_order.cents}"}
    when: find_order.cents > 0
result: ${refund}
