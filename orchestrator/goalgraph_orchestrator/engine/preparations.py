"""Work between tasks that may need blobs or take long, and so is done outside the goal's lock."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from goalgraph_orchestrator.engine.records import Refresh, RequestRecord, TaskRecord
from goalgraph_orchestrator.files.layers import merge_changes
from goalgraph_orchestrator.files.storage import Storage, load_changes, load_tree, load_value, store_list, store_value
from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.contracts.files import Read
from goalgraph_shared.contracts.outcome import Failure, TaskFailed, Value
from goalgraph_shared.contracts.plan import Plan, TaskSpec, WaitSpec
from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.contracts.work import FileAccess, Input, Step
from goalgraph_shared.file_view import View
from goalgraph_shared.plans.expressions import evaluate_condition
from goalgraph_shared.plans.references import ABSENT, find_references, resolve, whole_reference
from goalgraph_shared.problems import InvalidInput

Place = tuple[str, ...]
"""Where a task stands in its goal. An element goes by its item, so it keeps its place when the list shifts."""
_MAX_LIGHT_VALUES = 8
_MAX_LIGHT_REFERENCES = 32


@dataclass(frozen=True)
class Evidence:
    """What the tasks before one have read and called."""

    reads: dict[str, set[Read]] = field(default_factory=dict)
    """By source."""
    scans: set[Read] = field(default_factory=set)
    blobs: set[str] = field(default_factory=set)
    called: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Given:
    """All that a task is given, except the content of files."""

    place: Place
    round: int
    spec: TaskSpec
    inputs: dict[str, Input]
    variables: dict[str, Value]
    item: Value | None
    files: FileAccess
    tools: dict[str, ToolInfo | None]
    setup: dict[str, str]
    evidence: Evidence


@dataclass(frozen=True)
class Work:
    """What the earlier task did, with its layer already on top of the new task's base."""

    task: TaskRecord
    changes: str | None
    steps: list[Step]
    approvals: list[RequestRecord]
    plan: Plan | None = None
    is_models_plan: bool = False
    variables: dict[str, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class Verdict:
    stale: str | None = None
    """Why the task has to run."""
    work: Work | None = None
    earlier_plan: dict[str, Any] | None = None
    """For a planner that has to run."""


@dataclass
class Preparation:
    """Merge change sets, then either decide how a task starts or gather its children's outputs."""

    goal_id: str
    tenant: str
    tree: str | None
    task: str
    changes: list[str]
    number: int = 0
    inputs: dict[str, Input] = field(default_factory=dict)
    variables: dict[str, Value] = field(default_factory=dict)
    skip: bool = False
    when: str | None = None
    for_each: str | None = None
    stated: dict[str, Any] | None = None
    """What the task states, to be filled in for a wait or for the person who approves it."""
    item: Value | None = None
    is_gathering: bool = False
    result: Any = None
    elements: list[Input] | None = None
    items: list[Value] = field(default_factory=list)
    promised_files: list[str] = field(default_factory=list)
    refresh: Refresh | None = None
    given: Given | None = None
    """With `refresh`: ask whether the earlier goal has done this very work."""

    @property
    def is_light(self) -> bool:
        """It is quick and needs no blob, so a transition can do it on the spot."""
        if len(self.changes) > 1 or self.when or self.for_each or self.refresh or self.promised_files:
            return False
        values = [*(each.value for each in (*self.inputs.values(), *(self.elements or ()))), *self.variables.values()]
        values += [self.item] if self.item else []
        if len(values) > _MAX_LIGHT_VALUES or any(value.blob for value in (*values, *self.items)):
            return False
        return (
            len(list(islice(find_references([self.result, self.stated]), _MAX_LIGHT_REFERENCES)))
            < _MAX_LIGHT_REFERENCES
        )


@dataclass(frozen=True)
class Prepared:
    changes: str | None = None
    skip: bool = False
    items: list[Value] | None = None
    stated: Value | None = None
    wait: WaitSpec | None = None
    output: Value | None = None
    item_list: Value | None = None
    missing_files: list[str] = field(default_factory=list)
    failure: Failure | None = None
    verdict: Verdict | None = None


def prepare(job: Preparation, storage: Storage | None, limits: Limits) -> Prepared:
    """`storage` may be None for a light job."""
    try:
        changes = job.changes[0] if job.changes else None
        if storage is not None and len(job.changes) > 1:
            changes = merge_changes(storage, job.tree, job.changes)
        if job.is_gathering:
            return Prepared(
                changes,
                output=_gather(job, storage, limits),
                item_list=store_list(storage, job.items, limits, job.task),
                missing_files=_missing_files(job, storage, changes),
            )
        if job.skip or not (job.when or job.for_each or job.stated):
            return Prepared(changes, skip=job.skip)
        values = Values(storage, job.inputs, job.variables, job.item)
        if job.when is not None and not evaluate_condition(job.when, values):
            return Prepared(changes, skip=True)
        if job.for_each is None:
            stated = resolve(job.stated or {}, values, limits)
            wait = _filled_wait(stated["wait"]) if "wait" in stated else None
            return Prepared(changes, stated=store_value(storage, stated, limits), wait=wait)
        items = resolve(job.for_each, values, limits)
        if not isinstance(items, list):
            raise InvalidInput(f"for_each needs a list, but {job.for_each} is {items!r:.200}")
        if excess := limits.excess("tasks", len(items)):
            raise InvalidInput(f"for_each makes too many tasks: {excess}")
        return Prepared(changes, items=[store_value(storage, item, limits) for item in items])
    except TaskFailed as error:
        return Prepared(failure=error.failure)
    except InvalidInput as error:
        return Prepared(
            failure=Failure(code="invalid_output" if job.is_gathering else "invalid_arguments", message=str(error))
        )


def _missing_files(job: Preparation, storage: Storage | None, changes: str | None) -> list[str]:
    """A file that a task deleted is not missing, since a task names that in `writes` too."""
    if storage is None or not job.promised_files:
        return []
    changed = load_changes(storage, changes)
    view = View(load_tree(storage, job.tree), changed, [])
    return [path for path in job.promised_files if path not in changed and not view.matching(path)]


def _filled_wait(fields: dict[str, Any]) -> WaitSpec:
    try:
        if any(value is None or "${" in str(value) for value in fields.values()):
            raise InvalidInput(f"its references give {fields!r:.200}, which is nothing to wait for")
        return WaitSpec.parse(fields)
    except InvalidInput as error:
        raise error.under("wait") from None


def _gather(job: Preparation, storage: Storage | None, limits: Limits) -> Value:
    if job.elements is not None:
        return store_list(storage, [each.value for each in job.elements], limits, job.task)
    whole = whole_reference(job.result)
    if whole and not whole.path and whole.name in job.inputs and not job.inputs[whole.name].value.excess:
        return job.inputs[whole.name].value
    return store_value(storage, resolve(job.result, Values(storage, job.inputs, job.variables), limits), limits)


class Values(Mapping[str, Any]):
    """What references and expressions can name. Each is loaded when it is asked for, and only the last is kept."""

    def __init__(
        self, storage: Storage | None, inputs: dict[str, Input], variables: dict[str, Value], item: Value | None = None
    ) -> None:
        self._storage, self._variables = storage, variables
        self._inputs = {**inputs, "item": Input(value=item or Value())}
        self._last: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._last:
            self._last.clear()
            if name == "inputs":
                self._last[name] = {each: self._load(value) for each, value in self._variables.items()}
            else:
                self._last[name] = ABSENT if self._inputs[name].absent else self._load(self._inputs[name].value)
        return self._last[name]

    def __iter__(self) -> Iterator[str]:
        return iter([*self._inputs, "inputs"])

    def __len__(self) -> int:
        return len(self._inputs) + 1

    def _load(self, value: Value) -> Any:
        if value.excess is not None:
            raise InvalidInput(value.excess)
        return load_value(self._storage, value)
