"""Turning the ticks of schedules into goals. Blocks.

A tick's goal is made first, under an idempotency key of the schedule and the planned time, and only then does the
schedule move on. So any replica may do it, or do it again after a crash.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from goalgraph_orchestrator.coordinator.commands import Change, Command
from goalgraph_orchestrator.engine.records import ScheduleRecord
from goalgraph_orchestrator.engine.retries import cancel
from goalgraph_orchestrator.errors import NotFound, StoreUnavailable
from goalgraph_orchestrator.goals import timetable
from goalgraph_orchestrator.goals.schedules import RUNS_KEPT, goal_for, why_stopped
from goalgraph_orchestrator.store import queries, schedules
from goalgraph_orchestrator.store.stores import Stores
from goalgraph_orchestrator.views import moment
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.contracts.schedules import Run
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import describe_error, shorten

MAX_AT_ONCE = 250


@dataclass
class _Step:
    """How one schedule moves on."""

    schedule: ScheduleRecord
    due_at: float | None
    runs: list[Run] = field(default_factory=list)
    commands: list[tuple[Command, Run | None]] = field(default_factory=list)


def tick(stores: Stores, known: Catalogue, execute: Callable[[Sequence[Command]], list[Any]]) -> int:
    """One pass over the schedules that are due. Returns how many those were."""
    now = stores.database.now()
    with stores.database.read() as connection:
        if not (due := schedules.due(connection, now, MAX_AT_ONCE)):
            return 0
        stopped = why_stopped(stores, connection, due)
        open_goals = schedules.open_goals(connection, {each.name for each in due})
        limits = {name: each.max_open_goals for name, each in stores.settings.tenants.items() if each.max_open_goals}
        room = {name: most - queries.open_goals(connection, name) for name, most in limits.items()}
    steps = {}
    for schedule, why in zip(due, stopped, strict=True):
        name = schedule.tenant, schedule.name
        steps[name] = _Step(schedule, None) if why else _plan(stores, known, schedule, now, open_goals[name], room)
    commands = [each for step in steps.values() for each in step.commands]
    for (_, run), result in zip(commands, execute([command for command, _ in commands]), strict=True):
        if isinstance(result, StoreUnavailable):
            raise result
        if run is not None:
            run.goal, run.skipped = (None, describe_error(result)) if isinstance(result, Exception) else (result, None)
    with stores.database.write() as connection:
        moved = []
        for schedule in schedules.lock_all(connection, steps):
            step = steps[schedule.tenant, schedule.name]
            if schedule.due_at == step.schedule.due_at:  # Or another replica, or a person, came first.
                runs = [*reversed(step.runs), *schedule.runs][:RUNS_KEPT]
                moved.append(replace(schedule, due_at=step.due_at, runs=runs))
        schedules.save(connection, moved)
    return len(due)


def _plan(
    stores: Stores,
    known: Catalogue,
    schedule: ScheduleRecord,
    now: float,
    open_goals: dict[str, str | None],
    room: dict[str, int],
) -> _Step:
    step, overlap = _Step(schedule, next(timetable.ticks_after(schedule, now), None)), schedule.timing.overlap
    if not (ticks := timetable.due_ticks(schedule, now)):
        step.runs.append(Run(at=moment(schedule.due_at or now), skipped="the service was down"))
    for planned_at in ticks:
        step.runs.append(run := Run(at=moment(planned_at)))
        key = f"schedule {schedule.name} {planned_at:.3f}"
        if key in open_goals.values():
            run.goal = next(name for name, its_key in open_goals.items() if its_key == key)
        elif open_goals and overlap == "skip":
            run.skipped = f"{min(open_goals)} was still open"
        elif room.get(schedule.tenant, 1) <= 0:
            run.skipped = "the tenant was at its limit of open goals"
        else:
            try:
                step.commands.append((goal_for(stores, known, schedule, key), run))
            except (InvalidInput, NotFound) as error:
                run.skipped = shorten(f"the submission was refused: {error}", 500)
                continue
            if schedule.tenant in room:
                room[schedule.tenant] -= 1
            stop = partial(cancel, by=f"the schedule {schedule.name}")
            step.commands += [(Change(name, stop), None) for name in open_goals if overlap == "replace"]
    return step
