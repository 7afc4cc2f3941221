"""The hold that follows a restore. It is stored, so that every replica and every later start keeps to it."""

from sqlalchemy import delete, select

from goalgraph_orchestrator.engine.records import Hold
from goalgraph_orchestrator.store import schedules
from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_orchestrator.store.statements import Statement
from goalgraph_orchestrator.store.tables import origin

_RESTORED = "restored"
_ENDED = "hold ended"
_MOMENTS = Statement(select(origin.c.name, origin.c.at))


def latest(connection: Connection) -> Hold | None:
    moments = dict(_MOMENTS.rows(connection))
    if _RESTORED not in moments:
        return None
    return Hold(moments[_RESTORED], moments.get(_ENDED))


def begin(database: Database) -> None:
    """A hold that the database already has is replaced, because the backup may have been taken during that one."""
    with database.write() as connection:
        connection.execute(database.upsert(origin), {"name": _RESTORED, "at": database.now()})
        connection.execute(delete(origin).where(origin.c.name == _ENDED))
        active = [each for each in schedules.lock_every(connection) if not each.is_paused]
        for schedule in active:
            schedule.is_paused = True
            schedule.is_paused_by_restore = True
            schedule.due_at = None
        schedules.save(connection, active)


def end(database: Database) -> None:
    """A hold that has already ended keeps the moment of its end."""
    with database.write() as connection:
        if latest(connection) is not None:
            connection.execute(database.upsert(origin, []), {"name": _ENDED, "at": database.now()})
