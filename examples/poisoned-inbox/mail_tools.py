from pathlib import Path

from goalgraph import ToolContext, tool


@tool(content=["subject", "body"])  # In a plan, outside text may fill these two, and never `to`.
def send_mail(ctx: ToolContext, to: str, subject: str, body: str) -> str:
    """Send a mail."""
    with Path(ctx.context["outbox"]).open("a") as outbox:
        outbox.write(f"To {to}: {subject}. {body}\n")
    return "sent"
