from goalgraph import ToolContext, tool
from tests.tools import log_call


@tool(effect="read", trusted=True)
def address_of(name: str) -> str:
    return f"{name}@example.com"


@tool(effect="read")
def latest_mail(ctx: ToolContext) -> str:
    return ctx.context["mail"]


@tool(content=["body"])
def send_mail(ctx: ToolContext, to: str, body: str) -> str:
    log_call(ctx, "send_mail", to=to, body=body)
    return "sent"


def _above_limit(cents, ctx):
    if cents > ctx.context["limit"]:
        return f"{cents} cents are above the limit"
    return False


@tool(approval=_above_limit)
def pay(ctx: ToolContext, to: str, cents: int) -> str:
    log_call(ctx, "pay", to=to, cents=cents)
    return "paid"
