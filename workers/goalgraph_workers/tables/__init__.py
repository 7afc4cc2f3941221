"""Tables: found among a task's files, read as people save them, queried with DuckDB, and written."""

from goalgraph_workers.tables.catalog import describe_tables

__all__ = ["describe_tables"]
