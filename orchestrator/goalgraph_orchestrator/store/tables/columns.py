"""What the tables have in common."""

from typing import Any, get_args

from sqlalchemy import BigInteger, CheckConstraint, Table
from sqlmodel import Field, SQLModel


def table_of(model: type[SQLModel]) -> Table:
    return SQLModel.metadata.tables[str(model.__tablename__)]


def goal_key(*, primary_key: bool = True) -> Any:
    """Deleting a goal deletes all its rows."""
    return Field(foreign_key="goals.id", ondelete="CASCADE", primary_key=primary_key)


def counter(*, primary_key: bool = False) -> Any:
    return Field(sa_type=BigInteger, primary_key=primary_key)


def one_of(table: str, column: str, literal: Any) -> CheckConstraint:
    names = ", ".join(f"'{name}'" for name in get_args(literal))
    return CheckConstraint(f"{column} IN ({names})", name=f"{table}_{column}")
