"""Does the engine's preparations that read blobs or evaluate expressions. It blocks, and holds no goal's lock."""

from collections.abc import Iterator, Mapping
from typing import Any

from goalgraph_orchestrator.engine.preparations import Preparation, Prepared, wait_in
from goalgraph_orchestrator.files.layers import merge_changes
from goalgraph_orchestrator.files.storage import Storage, load_changes, load_tree, load_value, store_list, store_value
from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.contracts.outcome import Failure, TaskFailed, Value
from goalgraph_shared.contracts.work import Input
from goalgraph_shared.file_view import View
from goalgraph_shared.plans.expressions import evaluate_condition
from goalgraph_shared.plans.references import ABSENT, resolve, whole_reference
from goalgraph_shared.plans.validation import part_argument_problems
from goalgraph_shared.problems import InvalidInput


def prepare(job: Preparation, storage: Storage, limits: Limits) -> Prepared:
    try:
        changes = _merged(job, storage)
        if job.is_gathering:
            return _gather(job, storage, limits, changes)
        return _start(job, storage, limits, changes)
    except TaskFailed as error:
        return Prepared(failure=error.failure)
    except InvalidInput as error:
        if job.is_gathering:
            return Prepared(failure=Failure(code="invalid_output", message=str(error)))
        return Prepared(failure=Failure(code="invalid_arguments", message=str(error)))


def _merged(job: Preparation, storage: Storage) -> str | None:
    if len(job.changes) > 1:
        return merge_changes(storage, job.tree, job.changes)
    return next(iter(job.changes), None)


def _start(job: Preparation, storage: Storage, limits: Limits, changes: str | None) -> Prepared:
    if job.skip:
        return Prepared(changes, skip=True)
    values = Values(storage, job.inputs, job.variables, job.item)
    if job.when is not None and not evaluate_condition(job.when, values):
        return Prepared(changes, skip=True)
    if job.for_each is not None:
        items = _items(job.for_each, values, limits)
        return Prepared(changes, items=[store_value(storage, item, limits) for item in items])
    bound = {name: store_value(storage, value, limits) for name, value in _bound(job, values, limits).items()}
    if not job.stated:
        return Prepared(changes, bound=bound)
    stated = resolve(job.stated, values, limits)
    wait = wait_in(stated)
    return Prepared(changes, stated=store_value(storage, stated, limits), wait=wait, bound=bound)


def _bound(job: Preparation, values: "Values", limits: Limits) -> dict[str, Any]:
    given: dict[str, Any] = resolve(job.bindings, values, limits)
    if job.schemas is None:
        return given
    if problems := part_argument_problems(given, job.schemas):
        raise InvalidInput(problems)
    defaults = {name: schema["default"] for name, schema in job.schemas.items() if "default" in schema}
    return defaults | given


def _items(for_each: str, values: "Values", limits: Limits) -> list[Any]:
    items = resolve(for_each, values, limits)
    if not isinstance(items, list):
        raise InvalidInput(f"for_each needs a list, but {for_each} is {items!r:.200}")
    if excess := limits.excess("tasks", len(items)):
        raise InvalidInput(f"for_each makes too many tasks: {excess}")
    return items


def _gather(job: Preparation, storage: Storage, limits: Limits, changes: str | None) -> Prepared:
    if job.until is not None:
        values = Values(storage, job.inputs, job.variables, job.item)
        return Prepared(changes, is_until_met=evaluate_condition(job.until, values))
    if job.elements is None:
        output = _plan_result(job, storage, limits)
        return Prepared(changes, output=output, missing_files=_missing_files(job, storage, changes))
    output = store_list(storage, [each.value for each in job.elements], limits, job.task)
    return Prepared(changes, output=output, item_list=store_list(storage, job.items, limits, job.task))


def _plan_result(job: Preparation, storage: Storage, limits: Limits) -> Value:
    # A result that is one task's whole output is passed on as it is stored, however large it is.
    whole = whole_reference(job.result)
    if whole is not None and not whole.path and whole.name in job.inputs:
        output = job.inputs[whole.name].value
        if output.excess is None:
            return output
    result = resolve(job.result, Values(storage, job.inputs, job.variables), limits)
    return store_value(storage, result, limits)


def _missing_files(job: Preparation, storage: Storage, changes: str | None) -> list[str]:
    """A file that a task deleted is not missing, since a task names that in `writes` too."""
    if not job.promised_files:
        return []
    changed = load_changes(storage, changes)
    view = View(load_tree(storage, job.tree), changed, [])
    return [path for path in job.promised_files if path not in changed and not view.matching(path)]


class Values(Mapping[str, Any]):
    """What references and expressions can name. Each is loaded when it is asked for, and only the last is kept."""

    def __init__(
        self, storage: Storage, inputs: dict[str, Input], variables: dict[str, Value], item: Value | None = None
    ) -> None:
        self._storage = storage
        self._variables = variables
        self._inputs = {**inputs, "item": Input(value=item or Value())}
        self._last: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._last:
            self._last.clear()
            self._last[name] = self._look_up(name)
        return self._last[name]

    def __iter__(self) -> Iterator[str]:
        return iter([*self._inputs, "inputs"])

    def __len__(self) -> int:
        return len(self._inputs) + 1

    def _look_up(self, name: str) -> Any:
        if name == "inputs":
            return {each: self._load(value) for each, value in self._variables.items()}
        if self._inputs[name].absent:
            return ABSENT
        return self._load(self._inputs[name].value)

    def _load(self, value: Value) -> Any:
        if value.excess is not None:
            raise InvalidInput(value.excess)
        return load_value(self._storage, value)
