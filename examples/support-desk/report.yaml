description: Mail the total of the refunds to the accountant.
tasks:
  - {id: total, role: desk, tool: total_refunds}
  - id: mail
    role: desk
    tool: send_mail
    args: {to: accounts@example.com, text: "Refunds so far: ${total} cents."}
result: ${total}
