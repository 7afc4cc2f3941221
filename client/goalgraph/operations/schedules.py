"""Submissions that are made again and again."""

from datetime import datetime
from typing import Unpack

from goalgraph.operations.calls import Call, Operation, as_moment, fetch, fetch_all, path_of, post_once, send
from goalgraph.operations.goals import Options, submission
from goalgraph.operations.plans import PlanSource, naming_lines_of
from goalgraph.operations.uploads import Files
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
    submitted, plan_file = yield from submission(goal, plan, files, options)
    timing = {"cron": cron, "timezone": timezone, "every_seconds": every_seconds, "overlap": overlap, "missed": missed}
    body = {**timing, "submission": submitted}
    with naming_lines_of(plan_file):
        try:
            return (yield from fetch(ScheduleView, "PUT", path_of("schedules", name), body))
        except InvalidInput as error:
            raise _as_for_submit(error) from None


def _as_for_submit(error: InvalidInput) -> InvalidInput:
    """The caller gave the submission's fields as arguments, so its problems are named as `submit` would name them."""
    if all(each.place[:1] == ("submission",) for each in error.problems):
        return InvalidInput([Problem(each.place[1:], each.message) for each in error.problems])
    return error


def schedules() -> Operation[list[ScheduleSummary]]:
    return fetch_all(ScheduleSummary, path_of("schedules"))


def schedule(name: str, *, after: datetime | str | None = None) -> Operation[ScheduleView]:
    """The schedule with its last runs, and its next times from now or from `after`."""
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
