"""Share a bill between people."""

from billing.shares import split

__all__ = ["split"]
