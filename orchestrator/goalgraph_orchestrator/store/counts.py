"""How much is open at the moment."""

from sqlalchemy import func, select

from goalgraph_orchestrator.store.commits import goals, requests
from goalgraph_orchestrator.store.database import Connection
from goalgraph_orchestrator.store.deliveries import deliveries

_IS_OPEN = goals.c.ended_at.is_(None)


def open_goals(connection: Connection, tenant: str) -> int:
    return connection.execute(select(func.count()).where(_IS_OPEN, goals.c.tenant == tenant)).scalar_one()


def goals_by_state(connection: Connection) -> list[tuple[str, str, int]]:
    """The open ones, by tenant and state."""
    columns = (goals.c.tenant, goals.c.state)
    rows = connection.execute(select(*columns, func.count()).where(_IS_OPEN).group_by(*columns))
    return [(tenant, state, count) for tenant, state, count in rows]


def open_requests(connection: Connection) -> dict[str, int]:
    query = select(requests.c.tenant, func.count()).where(requests.c.state == "open").group_by(requests.c.tenant)
    return dict(connection.execute(query).all())


def unsent_deliveries(connection: Connection) -> dict[str, int]:
    return dict(connection.execute(select(deliveries.c.webhook, func.count()).group_by(deliveries.c.webhook)).all())
