description: Refund an order when its parcel arrives, and remind the customer if it is late.
inputs:
  order: {type: string}
  remind_after: {type: number, default: 172800, description: Seconds}
tasks:
  - {id: bought, role: desk, tool: find_order, args: {order: "${inputs.order}"}}
  - {id: label, role: desk, tool: order_label, args: {order: "${inputs.order}"}, needs: [bought]}
  - id: instructions
    role: desk
    tool: send_mail
    args: {to: "${bought.email}", text: "Please send ${inputs.order} back with the label ${label}."}
  - id: parcel
    needs: [instructions]
    wait: {signal: parcel_arrived, timeout_seconds: "${inputs.remind_after}"}
    output_schema: &report {type: object, properties: {condition: {enum: [good, damaged]}}, required: [condition]}
  - id: reminder
    when: "!parcel.received"
    role: desk
    tool: send_mail
    args: {to: "${bought.email}", text: "We are still waiting for ${inputs.order}."}
  - id: late_parcel
    needs: [reminder]
    wait: {signal: parcel_arrived, timeout_seconds: 2419200}
    output_schema: *report
  - id: payment
    when: parcel.received || late_parcel.received
    role: desk
    tool: refund
    args: {order: "${inputs.order}", cents: "${bought.cents}"}
  - id: record
    role: desk
    tool: write_file
    args: {path: case.txt, content: "Label ${label}; payment: ${payment}"}
    writes: [case.txt]
result: ${payment}
