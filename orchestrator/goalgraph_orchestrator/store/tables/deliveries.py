"""Webhook messages that have yet to arrive."""

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from goalgraph_orchestrator.store.tables.columns import counter, goal_key


class DeliveryRow(SQLModel, table=True):
    __tablename__ = "deliveries"
    __table_args__ = (Index("deliveries_by_due", "webhook", "due_at"),)
    goal_id: str = goal_key()
    event: int = counter(primary_key=True)
    webhook: str = Field(primary_key=True)
    tries: int
    due_at: float
    body: str
