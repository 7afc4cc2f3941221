"""`charge` kills its own worker at the worst moment: after the money has moved, and before anyone has been told."""

import os
import signal
import tempfile
from pathlib import Path

from goalgraph import ToolContext, tool


def _bank(ctx: ToolContext) -> Path:
    """A file stands in for the bank. It would take a second charge without complaint."""
    return Path(tempfile.gettempdir(), f"goalgraph-tour-{ctx.goal_id}")


def _find_charge(ctx: ToolContext, cents: int) -> str | None:
    return f"charged {cents} cents" if _bank(ctx).exists() else None


@tool(effect="irreversible", reconcile=_find_charge)
def charge(ctx: ToolContext, cents: int) -> str:
    """Charge the customer's card."""
    with _bank(ctx).open("a") as bank:
        print(cents, file=bank)
    os.kill(os.getpid(), signal.SIGKILL)
    return f"charged {cents} cents"


@tool(effect="irreversible", approval=True)
def ship(order: str) -> str:
    """Send the parcel."""
    return f"shipped {order}"


@tool(effect="read")
def count_charges(ctx: ToolContext) -> int:
    return len(_bank(ctx).read_text().split())
