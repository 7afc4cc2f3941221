"""Refusals that are no fault of the input's form."""


class NotFound(Exception):
    """There is no such thing, or it belongs to another tenant."""

    def __init__(self, kind: str, name: str) -> None:
        super().__init__(f"there is no {kind} {name[:200]!r}; it never existed, or was deleted or pruned")


class Conflict(Exception):
    """The request does not fit the state that things are in."""


class Forbidden(Exception):
    """The key does not allow this."""


class StoreUnavailable(Exception):
    """The database or the blob store failed. A write may or may not have been made."""


class Overloaded(Exception):
    """There is no room just now. Nothing was done, and the same request may be sent again."""
