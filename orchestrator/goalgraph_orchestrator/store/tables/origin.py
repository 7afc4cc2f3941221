"""When this database came into use."""

from sqlmodel import Field, SQLModel


class OriginRow(SQLModel, table=True):
    """There is one row."""

    __tablename__ = "origin"
    name: str = Field(primary_key=True)
    at: float
