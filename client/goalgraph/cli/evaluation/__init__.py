"""`goalgraph eval`: the same cases run in several arrangements, judged and compared."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from goalgraph.cli.connection import connect_or_start
from goalgraph.cli.embedded import service_for
from goalgraph.cli.evaluation.adding import add_case
from goalgraph.cli.evaluation.arrangements import GENERALIST, Arrangement, own_service, parse_arrangement
from goalgraph.cli.evaluation.cases import Case, load_cases
from goalgraph.cli.evaluation.report import figures, full_report, summarise
from goalgraph.cli.evaluation.runs import Run, RunLog, judge
from goalgraph.cli.terminal import Json, counted, note, one_line, say, say_json
from goalgraph.client import Client
from goalgraph.errors import ApiError, GoalNotSucceeded, Unreachable
from goalgraph_shared.jsondata import digest
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.settings import Settings, load_settings

_POSITIVE = Parameter(validator=validators.Number(gte=1))


@dataclass(frozen=True)
class _Job:
    case: Case
    arrangement: Arrangement
    model: str | None
    key: str
    """A digest of all that decides the run, by which a resumed evaluation knows it."""

    @property
    def arm(self) -> str:
        """The name of the report's column that this job belongs to."""
        if self.model:
            return f"{self.arrangement.name}, {self.model}"
        return self.arrangement.name

    @property
    def service(self) -> tuple[str, bool]:
        """Jobs for which this is equal can share a service."""
        return self.model or "", self.arrangement.is_recipe

    def repeated(self, times: int) -> list["_Job"]:
        """The first keeps its key, so asking for more repeats goes on from the runs that there are."""
        return [self, *(replace(self, key=digest([self.key, number])) for number in range(1, times))]


def evaluate(
    cases: Path,
    /,
    *,
    arrangement: list[str] | None = None,
    model: list[str] | None = None,
    out: Path | None = None,
    limit: Annotated[int | None, _POSITIVE] = None,
    concurrency: Annotated[int, _POSITIVE] = 1,
    repeat: Annotated[int, _POSITIVE] = 1,
    live: bool = False,
    add: str | None = None,
    as_json: Json = False,
) -> None:
    """Compare arrangements and models on your own goals. Run it again to go on after an interruption.

    Args:
        cases: JSON Lines, or a list in YAML or JSON. A case has `goal`, `files`, and `expected` or `checks`.
        arrangement: planned, single, role:NAME, plan:FILE or recipe:NAME. May be repeated. Default: the first two.
        model: A model for every role. May be repeated. Default: the configured ones.
        out: The folder for runs and reports. Default: the name of the cases, with -eval.
        limit: Take only the first so many cases.
        concurrency: Goals at once.
        repeat: Run each case so many times, to show how steady it is.
        live: Call tools for real, even in cases that have recorded calls.
        add: Run nothing, but append the goal with this id as a case, with its files and its recorded calls.
    """
    settings = load_settings()
    if add is not None:
        _add(cases, add, settings, as_json)
        return
    out = out or Path(f"{cases.stem}-eval")
    arrangements = [parse_arrangement(name, settings) for name in dict.fromkeys(arrangement or ["planned", "single"])]
    needs_users_service = settings.url or any(each.is_recipe for each in arrangements)
    if model and needs_users_service:
        raise InvalidInput("--model needs a service of its own, so it goes with neither GOALGRAPH_URL nor a recipe")
    chosen_cases = load_cases(cases, settings.limits)[:limit]
    if live:
        chosen_cases = [case.model_copy(update={"calls": None}) for case in chosen_cases]
    jobs = [each for job in _jobs(chosen_cases, arrangements, model or [], settings) for each in job.repeated(repeat)]
    try:
        log = RunLog(out / "runs.jsonl")
    except OSError as error:
        raise InvalidInput(f"cannot write to {out}: {error.strerror}; choose another folder with --out") from None
    due = sorted((job for job in jobs if job.key not in log.runs), key=lambda job: job.service)
    done = len(jobs) - len(due)
    if done:
        note(f"{done} of {len(jobs)} runs are already in {out}. To run them afresh, delete it.")
    for (name, is_recipe), group in groupby(due, key=lambda job: job.service):
        with _service(settings, name or None, is_recipe) as client:
            for run in _run_all(client, list(group), concurrency):
                log.add(run)
                done += 1
                note(f"[{done}/{len(jobs)}] {run.case} ({run.arm}) {run.seconds:.1f} s, {_outcome(run)}")
    _write_reports([log.runs[job.key] for job in jobs], out, as_json)


def _add(cases: Path, goal_id: str, settings: Settings, as_json: bool) -> None:
    with connect_or_start() as client:
        case = add_case(client, cases, goal_id, settings.limits)
    if as_json:
        say_json(case)
        return
    say(f"Added {case['id']} to {cases}, with {counted(len(case['calls']), 'recorded call')}.")
    if "expected" not in case:
        note("The goal did not succeed, so the case asks only for success. Give it `expected` or `effects`.")
    if "inputs" in case:
        note("Its inputs reach only a plan or a recipe, so run it with --arrangement plan:FILE or recipe:NAME.")


def _outcome(run: Run) -> str:
    if run.fault is None:
        return "ok"
    return f"bad {run.blame}: {one_line(run.fault, 100)}"


def _jobs(cases: list[Case], arrangements: list[Arrangement], models: list[str], settings: Settings) -> Iterator[_Job]:
    configured = [settings.model, {name: role.model for name, role in settings.roles.items() if role.model}]
    for case in cases:
        fingerprint = case.fingerprint()
        for model in dict.fromkeys(models) or [None]:
            for each in arrangements:
                key = digest([fingerprint, each.name, each.options.get("plan"), model or configured])
                yield _Job(case, each, model, key)


def _service(settings: Settings, model: str | None, is_recipe: bool) -> AbstractContextManager[Client]:
    """Recipes live in the user's own service."""
    if settings.url or is_recipe:
        return service_for(settings, None)
    return own_service(settings, model)


def _run_all(client: Client, jobs: list[_Job], concurrency: int) -> Iterator[Run]:
    under_way: set[str] = set()

    def run(job: _Job) -> Run:
        goal_id = _submit(client, job)
        under_way.add(goal_id)
        judged = judge(client, goal_id, job.case, job.arm, job.key)
        under_way.remove(goal_id)
        return judged

    pool = ThreadPoolExecutor(concurrency)
    try:
        futures = [pool.submit(run, job) for job in jobs]
        for future in as_completed(futures):
            yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        _cancel_and_wait(client, list(under_way))


def _cancel_and_wait(client: Client, goal_ids: list[str]) -> None:
    """The service may stop with this command, so the goals get to undo their effects first."""
    for goal_id in goal_ids:
        with suppress(ApiError, Unreachable):
            client.cancel(goal_id)
    for goal_id in goal_ids:
        with suppress(ApiError, Unreachable, GoalNotSucceeded):
            client.wait(goal_id)


def _submit(client: Client, job: _Job) -> str:
    try:
        return client.submit(**job.arrangement.submission(job.case)).id
    except InvalidInput as error:
        message = f"the case {job.case.id} cannot run as {job.arm}: {error}"
        if GENERALIST in str(error):
            message += f"; give the service a role {GENERALIST} with every tool"
        raise InvalidInput(message) from None


def _write_reports(runs: list[Run], out: Path, as_json: bool) -> None:
    arms = summarise(runs)
    report = {"arms": arms, "runs": [run.model_dump(mode="json", exclude={"key"}) for run in runs]}
    (out / "report.json").write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
    (out / "report.md").write_text(full_report(arms, runs), encoding="utf-8")
    note(f"Wrote {out / 'report.md'} and {out / 'report.json'}")
    if as_json:
        say_json(report)
    else:
        say(figures(arms))
