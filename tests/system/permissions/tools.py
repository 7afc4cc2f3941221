"""Tools that handle a secret as carelessly as they can."""

import hashlib
import logging
from urllib.parse import quote_plus

from goalgraph import RetryableError, ToolContext, ToolError, tool


@tool(effect="read")
def use_secret(ctx: ToolContext, how: str) -> object:
    key = ctx.secret("BANK_KEY")
    logging.getLogger(__name__).warning("calling the bank with %s", key)
    if how == "write":
        return ctx.write_text("key.txt", key)
    if failure := {"tell": ToolError, "crash": KeyError, "retry": RetryableError}.get(how):
        raise failure(f"the bank refused {key}")
    return {"digest": hashlib.sha256(key.encode()).hexdigest(), key: [f"https://bank.test/?key={quote_plus(key)}"]}


@tool(effect="read")
def pry(ctx: ToolContext) -> str:
    return ctx.secret("BANK_KEY")[::-1]
