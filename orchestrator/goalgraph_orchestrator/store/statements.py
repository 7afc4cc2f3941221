"""Statements of the hot path, made once, where SQLAlchemy's work on each call would cost more than the database's."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic_core import to_json
from sqlalchemy import ClauseElement, ColumnElement, Connection, String, Table, bindparam, exc
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


class Statement:
    """Compiled once for each database. Values go to the driver and come back as they are, so use text and numbers."""

    def __init__(self, query: ClauseElement) -> None:
        self._query = query
        self._compiled: dict[str, tuple[str, dict[str, Any]]] = {}

    def rows(self, connection: Connection, **values: Any) -> list[Any]:
        dialect = connection.dialect
        if dialect.name not in self._compiled:
            compiled = self._query.compile(dialect=dialect)
            self._compiled[dialect.name] = str(compiled), dict(compiled.params or {})
        sql, constants = self._compiled[dialect.name]
        return run(connection, sql, constants | values)

    def column(self, connection: Connection, **values: Any) -> list[Any]:
        return [row[0] for row in self.rows(connection, **values)]

    def first(self, connection: Connection, **values: Any) -> Any:
        """The first cell, or None."""
        rows = self.rows(connection, **values)
        return rows[0][0] if rows else None


def run(
    connection: Connection, sql: str, values: Mapping[str, Any] | Sequence[Any] = (), *, many: bool = False
) -> list[Any]:
    """The rows of this SQL, from the driver itself. Its errors are raised as SQLAlchemy would raise them."""
    driver: Any = connection.connection.driver_connection
    try:
        cursor = driver.executemany(sql, values) if many else driver.execute(sql, values or ())
        return cursor.fetchall() if getattr(cursor, "rownumber", 0) is not None else []
    except driver.Error as error:
        if is_lost := connection.dialect.is_disconnect(error, driver, None):
            connection.invalidate(error)
            connection.engine.dispose()  # The idle connections went with it.
        raise exc.DBAPIError(sql, None, error, connection_invalidated=is_lost) from error


def among(column: ColumnElement[Any], name: str) -> ColumnElement[bool]:
    """`IN` with the same SQL for any number of texts. Give them as `listed(texts)`."""
    return _Among(column, bindparam(name, type_=String)).as_comparison(1, 2)


def listed(texts: Collection[str]) -> str:
    return to_json(list(texts)).decode()


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among)
def _compile_among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, texts = (compiler.process(each, **options) for each in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({texts}))"
    return f"{column} = ANY(ARRAY(SELECT json_array_elements_text({texts}::json)))"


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


def put_all(connection: Connection, rows: Mapping[Put, list[dict[str, Any]]]) -> None:
    """List a table before those that refer to it."""
    filled = {put: each for put, each in rows.items() if each}
    if connection.dialect.name == "sqlite":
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
