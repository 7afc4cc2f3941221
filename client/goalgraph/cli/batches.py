"""`batch`: a goal for each row of a file, with one progress bar and one table of results."""

import csv
import io
import json
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count, zip_longest
from pathlib import Path
from typing import Any

from goalgraph.cli import FAILED, WAITING
from goalgraph.cli.connection import connect
from goalgraph.cli.embedded import service_for
from goalgraph.cli.progress import exit_code
from goalgraph.cli.submissions import Flags, Order, typed
from goalgraph.cli.terminal import Json, note, one_line, say_json, say_table
from goalgraph.client import Client
from goalgraph.operations.batches import LABEL
from goalgraph.operations.goals import settled
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.contracts.submission import Submission
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.problems import InvalidInput, Problem, unknown
from goalgraph_shared.prompts import as_data
from goalgraph_shared.settings import load_settings
from goalgraph_shared.text import WORLDWIDE, decode_text

Row = dict[str, Any]
Show = Callable[[str, int], None]
_COLUMNS = ("goal", "concurrency_key", "follows", "idempotency_key")
"""Those of a CSV file that are fields of the submission. In JSON Lines any field can be."""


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
    order, name, rows = Order(goal, flags or Flags(), load_settings()), name or file.stem, _read_rows(file)
    if order.flags.idempotency_key:
        raise InvalidInput("each row has an idempotency key of its own; use --name to tell batches apart")
    with connect() if detach else service_for(order.settings, order.roles()) as client, _progress(len(rows)) as show:
        declared, sent = order.declared_inputs(client), count(1)
        items = _items(rows.values(), order, declared, is_text=file.suffix.lower() in (".csv", ".tsv"))
        shared = {field: value for field, value in order.options.items() if field != "goal"}
        try:
            goals: Sequence[GoalView] = client.submit_many(
                items,
                name=name,
                plan=order.flags.plan,
                files=order.flags.files,
                on_submitted=lambda _: show("submitting", next(sent)),
                **shared,
            )
        except InvalidInput as error:
            raise _located(error, file, list(rows)) from None
        goals = goals if detach else _follow(client, name, goals, show)
    if as_json:
        say_json({"items": goals, "next": None})
    else:
        table = [(line, each.id, each.state, _outcome(each)) for line, each in zip(rows, goals, strict=True)]
        say_table(("LINE", "ID", "STATE", "RESULT"), table)
    note(f"{LABEL}={name}: {_counts(each.state for each in goals)}")
    codes = set(map(exit_code, goals))
    return FAILED if FAILED in codes else WAITING if WAITING in codes and not detach else 0


def _read_rows(file: Path) -> dict[int, Row]:
    """By line."""
    try:
        text = decode_text(file.read_bytes(), WORLDWIDE)
    except OSError as error:
        raise InvalidInput(f"cannot read {file}: {error.strerror}") from None
    if file.suffix.lower() not in (".csv", ".tsv", ".jsonl", ".ndjson"):
        raise InvalidInput(f"{file} is neither CSV nor JSON Lines; save it as .csv or .jsonl")
    rows = dict((_csv_rows if file.suffix.lower() in (".csv", ".tsv") else _json_rows)(file, text))
    if not rows:
        raise InvalidInput(f"{file} has no rows")
    return rows


def _csv_rows(file: Path, text: str) -> Iterator[tuple[int, Row]]:
    text = re.sub(r"\Asep=.$", "", text, flags=re.MULTILINE)  # A hint for Excel.
    heading = next((line for line in text.split("\n") if line.strip(",;\t| ")), "")
    delimiter = max(",;\t|", key=re.sub('".*?"', "", heading).count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    names: list[str] = []
    try:
        for cells in ([cell.strip() for cell in each] for each in reader):
            if not names:
                names = cells if any(cells) else []
                if twice := [name for name, times in Counter(filter(None, names)).items() if times > 1]:
                    raise csv.Error(f"two columns are called {twice[0]!r}; rename one")
            elif any(cell and not name for name, cell in zip_longest(names, cells)):
                raise csv.Error(
                    "a cell has no heading; begin with the headings, and quote text that holds the delimiter"
                )
            elif any(cells):
                yield reader.line_num, {name: cell for name, cell in zip(names, cells, strict=False) if cell}
    except csv.Error as error:
        raise InvalidInput(f"{file}:{reader.line_num}: {error}") from None


def _json_rows(file: Path, text: str) -> Iterator[tuple[int, Row]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                row = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise InvalidInput(f"{file}:{number}: not JSON: {getattr(error, 'msg', error)}") from None
            if not isinstance(row, dict | str):
                raise InvalidInput(f"{file}:{number}: a line is an object, or a goal as a string")
            yield number, row if isinstance(row, dict) else {"goal": row}


def _items(rows: Collection[Row], order: Order, declared: dict[str, JsonSchema], *, is_text: bool) -> list[Row]:
    """A plan takes the columns that are its inputs. A goal in words gets them all, as data."""
    known = [*declared, *_COLUMNS, *(() if is_text else Submission.model_fields)]
    spellings = {_folded(name): name for name in reversed(known)}
    columns = dict.fromkeys(column for row in rows for column in row)
    meant = {each: each if each in known else spellings.get(_folded(each)) for each in columns}
    meant = {each: None if name != each and name in columns else name for each, name in meant.items()}
    has_plan, items = bool(order.plan or order.flags.recipe), []
    for column in (each for each in columns if has_plan and not meant[each]):
        note(f"warning: a column is not used: {unknown('input', column, declared)}")
    for row in rows:
        given = {name: value for column, value in row.items() if (name := meant[column])}
        inputs = {name: given.pop(name) for name in declared if name in given}
        items.append(item := {"goal": order.options["goal"], **given})
        if inputs:
            item["inputs"] = {name: _cell(name, text, declared) for name, text in inputs.items()} if is_text else inputs
        rest = {column: value for column, value in row.items() if not meant[column]}
        if rest and isinstance(item["goal"], str) and not has_plan:
            item["goal"] += f"\n{as_data(rest)}"
    return items


def _cell(name: str, text: str, declared: dict[str, JsonSchema]) -> Any:
    """As a whole number, 4.000 is four or four thousand. It stays text, and is refused."""
    is_doubtful = declared[name].get("type") == "integer" and re.fullmatch(r"-?\d{1,3}\.000", text)
    return text if is_doubtful else typed({name: text}, declared)[name]


def _folded(heading: str) -> str:
    return re.sub(r"[\s_-]+", "_", heading).casefold()


def _located(error: InvalidInput, file: Path, lines: list[int]) -> InvalidInput:
    def located(problem: Problem) -> Problem:
        match problem.place:
            case ("items", int(number), *place):
                return Problem((), f"{file}:{lines[number]}: {Problem(tuple(place), problem.message)}")
        return problem

    return InvalidInput(list(map(located, error.problems)))


def _follow(client: Client, name: str, goals: Sequence[GoalView], show: Show) -> list[GoalView]:
    """Until each has ended or waits for a person."""
    ids = {each.id for each in goals}
    while True:
        states = {each.id: each.state for each in client.list(labels={LABEL: name}, limit=None) if each.id in ids}
        busy = [goal_id for goal_id, state in states.items() if state in ("planning", "running")]
        show(_counts(states.values()), len(goals) - len(busy))
        if not busy:
            return [client.get(each.id) for each in goals]
        time.sleep(len(busy) / 1_000)  # A longer list costs the service more.
        client._run(settled(busy[-1], 1))


@contextmanager
def _progress(total: int) -> Iterator[Show]:
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console  # Rich is slow to import.
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        bar = progress.add_task("", total=total)
        yield lambda text, done: progress.update(bar, description=text, completed=done)


def _counts(states: Iterable[str]) -> str:
    return ", ".join(f"{number:,} {state}" for state, number in sorted(Counter(states).items()))


def _outcome(goal: GoalView) -> str:
    return one_line(
        as_text(goal.result) if goal.state == "succeeded" else goal.reason.message if goal.reason else "", 100
    )
