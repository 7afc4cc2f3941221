description: Refund an order in full.
inputs:
  order: {type: string, default: A17}
tasks:
  - id: paid
    role: billing
    tool: find_order
    args: {order: "${inputs.order}"}
  - id: payment
    role: billing
    tool: refund
    args: {order: "${inputs.order}", cents: "${paid.cents}"}
    when: paid.cents > 0
result: ${payment}
