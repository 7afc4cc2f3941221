"""Lists come in pages. A cursor is the key of the last item."""

from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

from fastapi import Query

from goalgraph_shared.contracts.views import Page

Record = TypeVar("Record")
View = TypeVar("View")

Limit = Annotated[int, Query(ge=1, le=5_000)]
NumberCursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,9}$", description="`next` of the previous page")]
KeyCursor = Annotated[str | None, Query(pattern=r"^k_[0-9a-f]{1,60}$", description="`next` of the previous page")]
IdCursor = Annotated[str | None, Query(pattern=r"^g_[0-9a-z.]{1,60}$", description="`next` of the previous page")]


def page(
    records: Sequence[Record], limit: int, view: Callable[[Record], View], key: Callable[[Record], object]
) -> Page[View]:
    """Read `limit + 1` records, so that the last page can say that it is the last."""
    items = [view(record) for record in records[:limit]]
    return Page(items=items, next=str(key(records[limit - 1])) if len(records) > limit else None)
