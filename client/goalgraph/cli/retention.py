"""`delete`, `prune` and `migrate`."""

from contextlib import closing

from goalgraph.cli.output import Json, say, say_json
from goalgraph.client import Client
from goalgraph.errors import Unreachable


def delete(id: str, /, *, as_json: Json = False) -> None:
    """Remove a goal that has ended, with its data.

    Args:
        id: The goal.
    """
    Client().delete(id)
    if as_json:
        say_json({"id": id, "deleted": True})
    else:
        say(f"{id} deleted")


def prune(*, older_than_days: float | None = None, as_json: Json = False) -> None:
    """Remove old goals of every tenant, and then the blobs that nothing uses.

    Args:
        older_than_days: Counted from a goal's end. Default: the setting retention.days; without it, goals stay.
    """
    pruned = Client().prune(older_than_days=older_than_days)
    if as_json:
        say_json(pruned)
    else:
        say(f"removed {pruned.goals:,} goals and {pruned.blobs:,} blobs ({pruned.blob_bytes:,} bytes)")


def migrate(*, as_json: Json = False) -> None:
    """Bring the database to this version's schema. `serve` also does so when it starts."""
    from goalgraph_orchestrator.errors import StoreUnavailable
    from goalgraph_orchestrator.store import schema
    from goalgraph_orchestrator.store.database import Database
    from goalgraph_shared.settings import load_settings

    try:
        with closing(Database(load_settings().database)) as database:
            before, after = schema.migrate(database)
    except StoreUnavailable as error:
        raise Unreachable(f"{error}\nCheck GOALGRAPH_DATABASE_URL.") from None
    if as_json:
        say_json({"before": before, "after": after})
    else:
        say(f"the schema is already {after}" if before == after else f"migrated from {before or 'empty'} to {after}")
