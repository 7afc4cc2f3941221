"""A plan as a caller gives it: as data, or as a file whose lines the errors then name."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goalgraph.installation import has_server
from goalgraph.operations.calls import Operation, blocking
from goalgraph.operations.results import with_schemas
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.submission import Submission
from goalgraph_shared.problems import InvalidInput

if TYPE_CHECKING:
    from goalgraph_shared.plans.plan_file import PlanFile

PlanSource = Mapping[str, Any] | str | os.PathLike[str] | None


def read_plan(plan: PlanSource) -> Operation[tuple[Any, "PlanFile | None"]]:
    """Return the plan as JSON data, and its file if it came from one."""
    if not isinstance(plan, str | os.PathLike):
        return with_schemas(plan), None
    from goalgraph_shared.plans.plan_file import PlanFile  # The YAML reader is slow to import.

    plan_file = yield from blocking(lambda: PlanFile(Path(plan)))
    loaded = yield from blocking(lambda: load_plan(plan_file))
    return loaded.to_data(), plan_file


def load_plan(plan_file: "PlanFile") -> Plan:
    """A client that is installed alone checks only the plan's form. The service checks all of it in any case."""
    if has_server():
        return plan_file.load()
    return plan_file.parse()


def check_submission(fields: Mapping[str, Any]) -> None:
    """Raise `InvalidInput` for what is wrong with the arguments of `submit`, as far as a client can tell."""
    submission = Submission.parse({name: value for name, value in fields.items() if name != "idempotency_key"})
    if submission.plan is not None and has_server():
        from goalgraph_shared.plans.validation import bind_inputs

        bind_inputs(submission.plan, submission.inputs)


@contextmanager
def naming_lines_of(plan_file: "PlanFile | None") -> Iterator[None]:
    """Give the file and the line to each problem that the service finds in the plan."""
    try:
        yield
    except InvalidInput as error:
        if plan_file is None:
            raise
        raise plan_file.locate_submitted(error) from None
