"""What routes share: ids in paths, and lists in pages. A cursor is the key of the last item."""

from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

from fastapi import Depends, Path, Query

from goalgraph_orchestrator import views
from goalgraph_orchestrator.api.access import Caller
from goalgraph_orchestrator.service import Service
from goalgraph_orchestrator.store import queries
from goalgraph_shared.contracts.views import GoalView, Page
from goalgraph_shared.text import printable

Record = TypeVar("Record")
View = TypeVar("View")
Limit = Annotated[int, Query(ge=1, le=5_000)]
NumberCursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,9}$", description="`next` of the previous page")]
KeyCursor = Annotated[str | None, Query(pattern=r"^k_[0-9a-f]{1,60}$", description="`next` of the previous page")]
IdCursor = Annotated[str | None, Query(pattern=r"^g_[0-9a-z.]{1,60}$", description="`next` of the previous page")]


async def _path_id(id: Annotated[str, Path()]) -> str:
    # PostgreSQL refuses NUL. Spelled out, it is just an id that does not exist.
    return printable(id)


GoalId = Annotated[str, Depends(_path_id)]
RequestId = GoalId


async def show_goal(service: Service, caller: Caller, goal_id: str) -> GoalView:
    return await service.read(
        lambda connection: views.goal_view(service, connection, queries.goal(connection, caller.tenant, goal_id))
    )


def page(
    records: Sequence[Record], limit: int, view: Callable[[Record], View], key: Callable[[Record], object]
) -> Page[View]:
    """Read `limit + 1` records, so that the last page can say that it is the last."""
    items = [view(record) for record in records[:limit]]
    return Page(items=items, next=str(key(records[limit - 1])) if len(records) > limit else None)
