"""When a schedule's ticks fall. Times are seconds since the epoch."""

from collections import deque
from collections.abc import Iterator
from datetime import datetime
from itertools import count, takewhile
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from goalgraph_orchestrator.engine.records import ScheduleRecord
from goalgraph_shared.contracts.schedules import Timing
from goalgraph_shared.problems import InvalidInput, Problem, unknown

MAX_MADE_UP = 100
_LATE_SECONDS = 60.0
"""A tick that is found later than this was missed."""
_CRON_FORM = "write minute, hour, day of the month, month and day of the week, as in '30 2 * * MON-FRI'"


def require_valid(timing: Timing) -> None:
    try:
        zone = ZoneInfo(timing.timezone)
    except (LookupError, ValueError, OSError):
        zones, city = available_timezones(), f"/{timing.timezone.replace(' ', '_')}".lower()
        meant = sorted(each for each in zones if f"/{each.lower()}".endswith(city))
        hint = f"unknown time zone {timing.timezone!r}; did you mean {meant[0]!r}?" if meant else None
        raise InvalidInput([Problem(("timezone",), hint or unknown("time zone", timing.timezone, zones))]) from None
    try:
        if timing.cron is not None and len(timing.cron.split()) != 5:
            raise CronSimError("it does not have five fields")
        if timing.cron is not None and next(CronSim(timing.cron, datetime.now(zone)), None) is None:
            raise CronSimError("it never comes round")
    except (CronSimError, ValueError) as error:
        raise InvalidInput([Problem(("cron",), f"{timing.cron!r}: {str(error).lower()}; {_CRON_FORM}")]) from None


def ticks_after(schedule: ScheduleRecord, moment: float) -> Iterator[float]:
    timing, start = schedule.timing, schedule.created_at
    if (interval := timing.every_seconds) is not None:
        times = (round(start + number * interval, 3) for number in count(max(1, int((moment - start) // interval))))
    else:
        here = datetime.fromtimestamp(moment, ZoneInfo(timing.timezone))
        times = (each.timestamp() for each in CronSim(str(timing.cron), here))
    # From within an hour that a clock change repeats, cronsim also gives the times of its first pass.
    return (each for each in times if each > moment)


def due_ticks(schedule: ScheduleRecord, now: float) -> list[float]:
    """Those to act on, oldest first."""
    assert schedule.due_at is not None
    wanted, reach_seconds = MAX_MADE_UP if schedule.timing.missed == "all" else 1, _LATE_SECONDS
    while True:  # Look back no further than needed, since downtime may have lasted months.
        since = max(now - reach_seconds, schedule.due_at - 0.5)
        ticks = deque(takewhile(lambda each: each <= now, ticks_after(schedule, since)), wanted)
        if len(ticks) == wanted or since < schedule.due_at or schedule.timing.missed == "skip":
            return list(ticks)
        reach_seconds *= 4
