"""`batch`: a goal for each row of a file, with one progress bar and one table of results."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from goalgraph.cli import FAILED, WAITING
from goalgraph.cli.batch_files import Row, is_csv, read_rows
from goalgraph.cli.batch_items import items_of
from goalgraph.cli.connection import connect, connect_or_start
from goalgraph.cli.progress import exit_code
from goalgraph.cli.submissions import Flags, PreparedSubmission
from goalgraph.cli.terminal import Json, note, one_line, say_json, say_table
from goalgraph.client import Client, Goal
from goalgraph.operations.batches import LABEL
from goalgraph.operations.goals import BUSY, settled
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
        goals = _submit_rows(client, file, rows, shared, name, show)
        if not detach:
            goals = _follow(client, name, goals, show)

    if as_json:
        say_json({"items": goals, "next": None})
    else:
        table = [(line, each.id, each.state, _outcome(each)) for line, each in zip(rows, goals, strict=True)]
        say_table(("LINE", "ID", "STATE", "RESULT"), table)
    note(f"{LABEL}={name}: {_counts(each.state for each in goals)}")
    codes = set(map(exit_code, goals))
    if FAILED in codes:
        return FAILED
    if WAITING in codes and not detach:
        return WAITING
    return 0


def _submit_rows(
    client: Client, file: Path, rows: dict[int, Row], shared: PreparedSubmission, name: str, show: ShowProgress
) -> list[Goal]:
    declared = shared.declared_inputs(client)
    options = dict(shared.options)
    goal = options.pop("goal")
    has_plan = shared.plan is not None or bool(shared.flags.recipe)
    items = items_of(rows.values(), declared, goal=goal, has_plan=has_plan, from_csv=is_csv(file))
    sent = count(1)
    try:
        return client.submit_many(
            items,
            name=name,
            plan=shared.flags.plan,
            files=shared.flags.files,
            on_submitted=lambda _: show("submitting", next(sent)),
            **options,
        )
    except InvalidInput as error:
        raise InvalidInput([_with_line(problem, file, list(rows)) for problem in error.problems]) from None


def _with_line(problem: Problem, file: Path, lines: list[int]) -> Problem:
    """Name the line of the file, where the problem names an item by its number."""
    match problem.place:
        case ("items", int(number), *place):
            within_item = Problem(tuple(place), problem.message)
            return Problem((), f"{file}:{lines[number]}: {within_item}")
    return problem


def _follow(client: Client, name: str, goals: Sequence[GoalView], show: ShowProgress) -> list[Goal]:
    """Return the goals once each has ended or waits for a person."""
    ids = {each.id for each in goals}
    while True:
        labelled = client.list(labels={LABEL: name}, limit=None)
        states = {each.id: each.state for each in labelled if each.id in ids}
        busy = [goal_id for goal_id, state in states.items() if state in BUSY]
        show(_counts(states.values()), len(goals) - len(busy))
        if not busy:
            return [client.get(each.id) for each in goals]
        # A longer list costs the service more, so it is asked for less often.
        time.sleep(len(busy) / 1_000)
        client._run(settled(busy[-1], 1))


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


def _outcome(goal: GoalView) -> str:
    if goal.state == "succeeded":
        return one_line(as_text(goal.result), 100)
    if goal.reason is not None:
        return one_line(goal.reason.message, 100)
    return ""
