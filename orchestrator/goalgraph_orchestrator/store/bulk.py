"""Writing rows to several tables at once. This is the hot path, so the SQL is made once and kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Table

from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_orchestrator.store.statement import run


@dataclass(frozen=True, eq=False)
class Put:
    """Insert rows. A row whose key exists gets its `changing` columns updated; with None, it is an error."""

    table: Table
    changing: tuple[str, ...] | None = None

    @property
    def head(self) -> str:
        return f"INSERT INTO {self.table.name} ({', '.join(self.table.columns.keys())})"

    @property
    def tail(self) -> str:
        if self.changing is None:
            return ""
        changes = ", ".join(f"{name} = excluded.{name}" for name in self.changing)
        key = ", ".join(column.name for column in self.table.primary_key)
        return f"ON CONFLICT ({key}) DO {f'UPDATE SET {changes}' if changes else 'NOTHING'}"


def put_all(database: Database, connection: Connection, rows: Mapping[Put, list[dict[str, Any]]]) -> None:
    """List a table before those that refer to it."""
    filled = {put: each for put, each in rows.items() if each}
    if database.is_sqlite:
        for put, each in filled.items():
            run(connection, _for_sqlite(put), each, many=True)
    elif filled:
        # In a fixed order, so that the server has few statements to prepare.
        puts = tuple(sorted(filled, key=lambda put: (put.table.name, put.changing is None)))
        run(connection, _for_postgres(puts), [to_json(filled[put]).decode() for put in puts])


@cache
def _for_sqlite(put: Put) -> str:
    return f"{put.head} VALUES ({', '.join(f':{column.name}' for column in put.table.columns)}) {put.tail}"


@cache
def _for_postgres(puts: tuple[Put, ...]) -> str:
    """One statement, and so one round trip, with each table's rows as one JSON parameter."""
    inserts = [
        f"{put.head} SELECT {', '.join(put.table.columns.keys())} "
        f"FROM json_populate_recordset(NULL::{put.table.name}, %s::json) {put.tail}"
        for put in puts
    ]
    earlier = ", ".join(f"put_{number} AS ({insert})" for number, insert in enumerate(inserts[:-1]))
    return f"WITH {earlier} {inserts[-1]}" if earlier else inserts[-1]
