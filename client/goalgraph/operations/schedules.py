"""Submissions that are made again and again."""

from datetime import datetime
from typing import Unpack

from goalgraph.operations.calls import Call, Operation, as_moment, fetch, fetch_all, path_of, post_once, send
from goalgraph.operations.files import Files
from goalgraph.operations.goals import Options, PlanSource, submission
from goalgraph_shared.contracts.schedules import Missed, Overlap, ScheduleSummary, ScheduleView
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.problems import InvalidInput, Problem


def save_schedule(
    name: str,
    goal: str | None = None,
    *,
    cron: str | None = None,
    timezone: str = "UTC",
    every_seconds: float | None = None,
    overlap: Overlap = "skip",
    missed: Missed = "latest",
    plan: PlanSource = None,
    files: Files | None = None,
    **options: Unpack[Options],
) -> Operation[ScheduleView]:
    """Keep a submission, given as to `submit`, with its times, in place of any schedule of this name."""
    held, source = yield from submission(goal, plan, files, options)
    timing = {"cron": cron, "timezone": timezone, "every_seconds": every_seconds, "overlap": overlap, "missed": missed}
    try:
        return (yield from fetch(ScheduleView, "PUT", path_of("schedules", name), {**timing, "submission": held}))
    except InvalidInput as error:
        if all(each.place[:1] == ("submission",) for each in error.problems):
            error = InvalidInput([Problem(each.place[1:], each.message) for each in error.problems])
        raise source.locate_submitted(error) if source else error from None


def schedules() -> Operation[list[ScheduleSummary]]:
    return fetch_all(ScheduleSummary, path_of("schedules"))


def schedule(name: str, *, after: datetime | str | None = None) -> Operation[ScheduleView]:
    """With its last runs, and its next times from now or from `after`."""
    return fetch(ScheduleView, "GET", path_of("schedules", name), after=as_moment(after))


def pause_schedule(name: str) -> Operation[ScheduleView]:
    return fetch(ScheduleView, "POST", path_of("schedules", name, "pause"))


def resume_schedule(name: str) -> Operation[ScheduleView]:
    return fetch(ScheduleView, "POST", path_of("schedules", name, "resume"))


def run_schedule(name: str) -> Operation[GoalView]:
    """Make a goal now. The schedule's times stay as they are."""
    return post_once(GoalView, path_of("schedules", name, "run"), {})


def delete_schedule(name: str) -> Operation[None]:
    yield from send(Call("DELETE", path_of("schedules", name)))
