"""`batch`: a goal for each row of a file, with one progress bar and one table of results."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import cast

from goalgraph.cli import FAILED, WAITING
from goalgraph.cli.batch_files import Row, is_csv, read_rows
from goalgraph.cli.batch_items import identities_of, items_of
from goalgraph.cli.connection import connect, connect_or_start
from goalgraph.cli.progress import exit_code
from goalgraph.cli.submissions import Flags, PreparedSubmission
from goalgraph.cli.terminal import Json, note, one_line, say_json, say_table
from goalgraph.client import Client
from goalgraph.operations.batches import LABEL, Submitted, submit_batch
from goalgraph.operations.goals import BUSY, Options, settled
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.problems import InvalidInput, Problem

ShowProgress = Callable[[str, int], None]
"""A function that takes the bar's caption, and how many goals are done."""


def batch(
    file: Path,
    goal: str | None = None,
    /,
    *,
    name: str | None = None,
    detach: bool = False,
    flags: Flags | None = None,
    as_json: Json = False,
) -> int:
    """Run a goal for each row of a CSV or JSON Lines file. Run it again to go on after an interruption.

    A row gives the inputs of --plan or --recipe, or a `goal` in words. It may give a `concurrency_key` and `follows`.

    Args:
        file: A .csv file with a heading, or a .jsonl file.
        goal: What you want done with each row, in words.
        name: The label `batch=NAME`. Under the same name, the same row gives the same goal. Default: the file's.
        detach: Submit the goals to a running service, and do not wait for them.
    """
    shared = PreparedSubmission(goal, flags or Flags())
    name = name or file.stem
    rows = read_rows(file)
    if shared.flags.idempotency_key:
        raise InvalidInput("each row has an idempotency key of its own; use --name to tell batches apart")

    service = connect() if detach else connect_or_start(shared.roles())
    with service as client, _progress_bar(len(rows)) as show:
        submitted = _submit_rows(client, file, rows, shared, name, show)
        goals = [each.goal for each in submitted]
        if not detach:
            goals = _follow(client, name, goals, show)

    old = {each.goal.id for each in submitted if each.is_old}
    if as_json:
        say_json({"items": goals, "next": None, "old": sorted(old)})
    else:
        table = [_table_row(line, goal, old) for line, goal in zip(rows, goals, strict=True)]
        say_table(("LINE", "ID", "STATE", "GOAL", "RESULT"), table)
    if old:
        note(f"{len(old):,} of the {len(goals):,} goals are old: an earlier run of this batch made them.")
    note(f"{LABEL}={name}: {_counts(each.state for each in goals)}")
    codes = set(map(exit_code, goals))
    if FAILED in codes:
        return FAILED
    if WAITING in codes and not detach:
        return WAITING
    return 0


def _submit_rows(
    client: Client, file: Path, rows: dict[int, Row], shared: PreparedSubmission, name: str, show: ShowProgress
) -> list[Submitted]:
    declared = shared.declared_inputs(client)
    options = dict(shared.options)
    goal = options.pop("goal")
    has_plan = shared.plan is not None or bool(shared.flags.recipe)
    items = items_of(rows.values(), declared, goal=goal, has_plan=has_plan, from_csv=is_csv(file))
    sent = count(1)
    submitting = submit_batch(
        items,
        name,
        shared.flags.plan,
        shared.flags.files,
        cast(Options, options),
        on_submitted=lambda _: show("submitting", next(sent)),
        rows=identities_of(rows.values(), items, goal=goal, has_plan=has_plan),
    )
    try:
        return client._run(submitting)
    except InvalidInput as error:
        raise InvalidInput([_with_line(problem, file, list(rows)) for problem in error.problems]) from None


def _with_line(problem: Problem, file: Path, lines: list[int]) -> Problem:
    """Name the line of the file, where the problem names an item by its number."""
    match problem.place:
        case ("items", int(number), *place):
            within_item = Problem(tuple(place), problem.message)
            return Problem((), f"{file}:{lines[number]}: {within_item}")
    return problem


def _follow(client: Client, name: str, goals: Sequence[GoalView], show: ShowProgress) -> list[GoalView]:
    """Return the goals once each has ended, waits for a person, or is queued behind a goal that does."""
    ids = {each.id for each in goals}
    while True:
        labelled = client.list(labels={LABEL: name}, limit=None)
        states = {each.id: each.state for each in labelled if each.id in ids}
        busy = [goal_id for goal_id, state in states.items() if state in BUSY]
        show(_counts(states.values()), len(goals) - len(busy))
        oldest_first: Iterator[GoalView] = map(client.get, reversed(busy))
        moving = next(filter(_is_moving, oldest_first), None)
        if moving is not None:
            # A longer list costs the service more, so it is asked for less often.
            time.sleep(len(busy) / 1_000)
            client._run(settled(moving.id, 1))
            continue
        goals = [client.get(each.id) for each in goals]
        if not any(map(_is_moving, goals)):
            return list(goals)


def _is_moving(goal: GoalView) -> bool:
    return goal.state in BUSY and goal.held_up_by is None


@contextmanager
def _progress_bar(total: int) -> Iterator[ShowProgress]:
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console  # Rich is slow to import.
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = [BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")]
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        bar = progress.add_task("", total=total)
        yield lambda text, done: progress.update(bar, description=text, completed=done)


def _counts(states: Iterable[str]) -> str:
    return ", ".join(f"{number:,} {state}" for state, number in sorted(Counter(states).items()))


def _table_row(line: int, goal: GoalView, old: set[str]) -> tuple[object, ...]:
    age = "old" if goal.id in old else "new"
    return line, goal.id, goal.state, age, _outcome(goal)


def _outcome(goal: GoalView) -> str:
    if goal.held_up_by is not None:
        return f"queued behind {goal.held_up_by}"
    if goal.state == "succeeded":
        return one_line(as_text(goal.result), 100)
    if goal.reason is not None:
        return one_line(goal.reason.message, 100)
    return ""
