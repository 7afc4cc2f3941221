"""`queues`, `scale`, `prune`, `hold` and `migrate`."""

from contextlib import closing
from typing import TYPE_CHECKING

from goalgraph.cli.connection import connect
from goalgraph.cli.terminal import Json, local_time, note, say, say_json, say_table
from goalgraph.cli.transcript import worker_command
from goalgraph.errors import Unreachable
from goalgraph_shared.contracts.operations import HoldView, QueueView
from goalgraph_shared.problems import InvalidInput

if TYPE_CHECKING:
    from goalgraph_shared.settings import Settings


def queues(*, as_json: Json = False) -> None:
    """Show each role's backlog, oldest wait, running tasks, slots and workers."""
    found = connect().queues()
    if as_json:
        say_json({"items": found})
        return
    rows = [(each.role, each.ready, _wait(each), each.running, each.slots, each.workers, _size(each)) for each in found]
    say_table(("ROLE", "READY", "OLDEST WAIT", "RUNNING", "SLOTS", "WORKERS", "PROCESSES"), rows)
    for each in found:
        if each.ready and not _has_or_expects_worker(each):
            note(f"{each.role} has work and no worker; start one with `{start_command(each)}`.")


def _has_or_expects_worker(queue: QueueView) -> bool:
    return bool(queue.workers or queue.processes or queue.autoscaled)


def start_command(queue: QueueView) -> str:
    if queue.scalable:
        return f"goalgraph scale {queue.role} {(queue.processes or 0) + 1}"
    return worker_command(queue.role)


def scale(role: str, processes: str, /, *, as_json: Json = False) -> None:
    """Set how many processes a role has under `up`. Those that stop finish their tasks first.

    Args:
        role: The role.
        processes: A number, or `auto` to return to the role's min_processes and max_processes.
    """
    if processes == "auto":
        size = None
    elif processes.isdecimal():
        size = int(processes)
    else:
        raise InvalidInput(f"the number of processes is {processes!r}; give 0 or more, or `auto`")
    queue = connect().scale(role, size)
    if as_json:
        say_json(queue)
    elif queue.processes == 1:
        say(f"{queue.role}: {_size(queue)} process")
    else:
        say(f"{queue.role}: {_size(queue)} processes")


def _wait(queue: QueueView) -> str:
    if not queue.ready:
        return "-"
    return f"{queue.oldest_wait_seconds:,.1f} s"


def _size(queue: QueueView) -> str:
    if queue.processes is None:
        return "-"
    if queue.autoscaled:
        return f"{queue.processes} (auto)"
    return str(queue.processes)


def prune(*, older_than_days: float | None = None, as_json: Json = False) -> None:
    """Remove old goals of every tenant, and then the blobs that nothing uses.

    Args:
        older_than_days: Counted from a goal's end. Default: the setting retention.days; without it, goals stay.
    """
    pruned = connect().prune(older_than_days=older_than_days)
    if as_json:
        say_json(pruned)
    else:
        say(f"removed {pruned.goals:,} goals and {pruned.blobs:,} blobs ({pruned.blob_bytes:,} bytes)")


def hold(*, end: bool = False, as_json: Json = False) -> None:
    """Show the hold that follows a restore from a backup, or end it.

    Args:
        end: Let the goals that are submitted from now on run as usual. Earlier goals go on asking.
    """
    client = connect()
    if end:
        client.end_hold()
    found = client.hold()
    if as_json:
        say_json(found)
        return
    say(describe_hold(found))
    if found.restored_at is None:
        return
    paused = [each.name for each in client.schedules() if each.state == "paused" and each.reason]
    if paused:
        say(f"The restore paused these schedules: {', '.join(paused)}. Use `goalgraph schedules resume NAME`.")


def describe_hold(found: HoldView) -> str:
    if found.restored_at is None:
        return "There is no hold."
    if found.ended_at is not None:
        return (
            f"The hold ended at {local_time(found.ended_at)}. Goals from before then ask before an irreversible call."
        )
    return (
        f"Since the restore at {local_time(found.restored_at)}, every irreversible call waits for a person. "
        "See `goalgraph requests`, and end the hold with `goalgraph hold --end`."
    )


def prepare_database(settings: "Settings", *, is_restored: bool) -> tuple[str | None, str]:
    """Migrate the database, and begin the hold if it has been restored. Return the schema before and after."""
    from goalgraph_orchestrator.errors import StoreUnavailable
    from goalgraph_orchestrator.store import holds, schema
    from goalgraph_orchestrator.store.database import Database

    try:
        with closing(Database(settings.database)) as database:
            revisions = schema.migrate(database)
            if is_restored:
                database.sync_clock()
                holds.begin(database)
    except StoreUnavailable as error:
        raise Unreachable(f"{error}\nCheck GOALGRAPH_DATABASE_URL.") from None
    return revisions


def migrate(*, restored: bool = False, as_json: Json = False) -> None:
    """Bring the database to this version's schema. `serve` also does so when it starts.

    Args:
        restored: Begin the hold that follows a restore from a backup, as `serve --restored` does.
    """
    from goalgraph_shared.settings import load_settings

    before, after = prepare_database(load_settings(), is_restored=restored)
    if restored:
        note("Schedules are paused, and irreversible calls will wait for a person.")
    if as_json:
        say_json({"before": before, "after": after})
    elif before == after:
        say(f"the schema is already {after}")
    else:
        say(f"migrated from {before or 'empty'} to {after}")
