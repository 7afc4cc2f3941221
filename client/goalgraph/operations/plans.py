"""A plan as a caller gives it: as data, or as a file or a function whose lines the errors then name."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from goalgraph.authoring.loading import load_plan_function
from goalgraph.installation import has_server
from goalgraph.operations.calls import Operation, blocking
from goalgraph.operations.results import with_schemas
from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.submission import Submission
from goalgraph_shared.plans.written_plan import WrittenPlan
from goalgraph_shared.problems import InvalidInput

PlanData = Mapping[str, Any] | str | os.PathLike[str] | None
PlanSource = PlanData | WrittenPlan
_PYTHON_PLAN = re.compile(r"(?P<path>.+\.py)(?::(?P<name>\w*))?")


def open_plan(source: str | os.PathLike[str], limits: Limits | None = None) -> WrittenPlan:
    """Open a YAML or JSON file, or a plan function that is named as `my_plans.py:settle`."""
    if match := _PYTHON_PLAN.fullmatch(os.fspath(source)):
        return load_plan_function(Path(match["path"]), match["name"] or "")
    from goalgraph_shared.plans.plan_file import PlanFile  # The YAML reader is slow to import.

    return PlanFile(Path(source), limits)


def read_plan(plan: PlanSource) -> Operation[tuple[Any, WrittenPlan | None]]:
    """Return the plan as JSON data, and its file or its function if it came from one."""
    if isinstance(plan, str | os.PathLike):
        plan = yield from blocking(partial(open_plan, plan))
    if not isinstance(plan, WrittenPlan):
        return with_schemas(plan), None
    loaded = yield from blocking(partial(load_plan, plan))
    return loaded.to_data(), plan


def load_plan(written: WrittenPlan) -> Plan:
    """A client that is installed alone checks only the plan's form. The service checks all of it in any case."""
    if has_server():
        return written.load()
    return written.parse()


def check_submission(fields: Mapping[str, Any]) -> None:
    """Raise `InvalidInput` for what is wrong with the arguments of `submit`, as far as a client can tell."""
    submission = Submission.parse({name: value for name, value in fields.items() if name != "idempotency_key"})
    if submission.plan is not None and has_server():
        from goalgraph_shared.plans.validation import bind_inputs

        bind_inputs(submission.plan, submission.inputs)


@contextmanager
def naming_lines_of(written: WrittenPlan | None) -> Iterator[None]:
    """Give the file and the line to each problem that the service finds in the plan."""
    try:
        yield
    except InvalidInput as error:
        if written is None:
            raise
        raise written.locate_submitted(error) from None
