"""A purchasing system in miniature. Each account is a file in the folder `accounts`."""

from dataclasses import dataclass
from pathlib import Path

from goalgraph import ToolContext, ToolError, tool

ACCOUNTS = Path("accounts")


@dataclass
class Vendor:
    email: str
    days_to_pay: int


@dataclass
class Letter:
    to: str
    text: str


VENDORS = {"Acme": Vendor("sales@acme.example", 30), "Birch": Vendor("hello@birch.example", 14)}


@tool(effect="read")
def find_vendor(name: str) -> Vendor:
    """What was agreed with a vendor."""
    if name not in VENDORS:
        raise ToolError(f"there is no vendor {name}")
    return VENDORS[name]


def close_account(result: str) -> None:
    (ACCOUNTS / result).unlink(missing_ok=True)


@tool(undo=close_account)
def open_account(ctx: ToolContext, name: str) -> str:
    """Open an account for a vendor, and give its number."""
    number = f"V-{ctx.idempotency_key[:6]}"
    ACCOUNTS.mkdir(exist_ok=True)
    (ACCOUNTS / number).write_text(name)
    return number


@tool(approval=True)
def send_letters(letters: list[Letter]) -> list[str]:
    """Send the letters, and give the addresses that they went to."""
    return [letter.to for letter in letters]
