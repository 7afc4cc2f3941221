"""The tasks that a plan function has stated so far, and how they become a plan."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any

from goalgraph.authoring.mistakes import Line, current_line, mistake
from goalgraph.authoring.placeholders import Placeholder, Scope, Source, describe, running_scope
from goalgraph.authoring.templates import CEL_WORDS, Expression, Naming, write
from goalgraph_shared.contracts.plan import PREVIOUS, RESERVED_IDS
from goalgraph_shared.plans.references import Reference
from goalgraph_shared.problems import Place

_CEL_TYPES = ("bool", "bytes", "double", "int", "list", "map", "optional", "string", "type", "uint")
_NO_IDS = frozenset({*RESERVED_IDS, PREVIOUS, *CEL_WORDS, *_CEL_TYPES})
_MAX_NAME_CHARS = 60


@dataclass
class WrittenTasks:
    """A plan as JSON data, with the line that stated each of its tasks."""

    data: dict[str, Any]
    lines: dict[Place, Line]


@dataclass(eq=False)
class Draft:
    """One task. Its fields are templates, since the names in them depend on where the task ends up."""

    name: str
    """What the task's id is made from, unless `fields` has one."""
    fields: dict[str, Any]
    needs: list[Placeholder] = field(default_factory=list)
    part: "Body | WrittenTasks | None" = None
    variables: dict[Source, str] = field(default_factory=dict)
    """What the task's own fields know as `item`, `previous` or `output`."""
    line: Line = field(default_factory=current_line)


@dataclass(eq=False)
class Body(Scope):
    drafts: dict[Source, Draft] = field(default_factory=dict)
    ids: set[str] = field(default_factory=set)
    conditions: list[Expression] = field(default_factory=list)
    """Those of the `when` blocks that are open, outermost first."""
    result: Any = None
    result_type: Any = Any

    def add(self, draft: Draft, annotation: Any) -> Placeholder:
        """Add the task, and return what stands for its output."""
        task_id = draft.fields.get("id") or _free_name(draft.name, self.ids)
        if task_id in self.ids:
            raise mistake(f"the id {task_id!r} is used twice; give one of the tasks another `id`")
        self.ids.add(task_id)
        if self.conditions:
            draft.fields["when"] = _all_of(self.conditions)
        output = Source(task_id, self, may_be_null=self._may_give_null(draft))
        self.drafts[output] = draft
        return Placeholder(output, annotation)

    def _may_give_null(self, draft: Draft) -> bool:
        """A skip spreads to the tasks that need the skipped one, so any task after a conditional one may be null."""
        if "when" in draft.fields or draft.fields.get("on_failure") == "continue":
            return True
        latest = next(reversed(self.drafts), None)
        return latest is not None and latest.may_be_null


def _all_of(conditions: list[Expression]) -> Expression:
    pieces = list(conditions[0].pieces)
    for condition in conditions[1:]:
        pieces += [" && ", *condition.pieces]
    return Expression(pieces)


def _free_name(wanted: str, taken: Collection[str]) -> str:
    """Return a name that CEL can read: `refund`, then `refund_2` and so on."""
    name = re.sub(r"\W+", "_", wanted, flags=re.ASCII).strip("_")[:_MAX_NAME_CHARS]
    if not name[:1].isalpha():
        name = f"task_{name}".rstrip("_")
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(each for each in candidates if each not in taken and each not in _NO_IDS)


def current_body(step: str) -> Body:
    body = running_scope.get()
    if not isinstance(body, Body):
        raise mistake(f"{step} states a part of a plan; call it inside a function that has @plan")
    return body


@contextmanager
def running(body: Body) -> Iterator[None]:
    token = running_scope.set(body)
    try:
        yield
    finally:
        running_scope.reset(token)


def write_body(body: Body, name_from_outside: Naming) -> WrittenTasks:
    """`name_from_outside` names the values that none of the body's own tasks gives."""

    def naming(placeholder: Placeholder) -> Reference:
        if placeholder._source in body.drafts:
            return Reference(placeholder._source.name, placeholder._path)
        return name_from_outside(placeholder)

    written = WrittenTasks({"tasks": []}, {})
    for index, (output, draft) in enumerate(body.drafts.items()):
        task = {"id": output.name, **write(draft.fields, _with_variables(draft, naming))}
        if draft.needs:
            task["needs"] = [_id_of(need, body, draft) for need in draft.needs]
        written.lines["tasks", index] = draft.line
        if draft.part is not None:
            part = _write_part(draft, draft.part, task, naming)
            task["plan"] = part.data
            written.lines |= {("tasks", index, "plan", *place): line for place, line in part.lines.items()}
        written.data["tasks"].append(task)
    written.data["result"] = write(body.result, naming)
    return written


def _with_variables(draft: Draft, naming: Naming) -> Callable[[Placeholder], Reference]:
    def with_variables(placeholder: Placeholder) -> Reference:
        if placeholder._source in draft.variables:
            return Reference(draft.variables[placeholder._source], placeholder._path)
        return naming(placeholder)

    return with_variables


def _id_of(need: Placeholder, body: Body, draft: Draft) -> str:
    if need._source not in body.drafts:
        remedy = "pass it as a value, or give `needs` to the each() or repeat() round this task"
        raise mistake(f"`needs` takes the tasks of {body.name}, and {describe(need)} is none; {remedy}", draft.line)
    return need._source.name


def _write_part(draft: Draft, part: Body | WrittenTasks, task: dict[str, Any], naming: Naming) -> WrittenTasks:
    """A part sees only its `args`, so each value that a body takes from outside is added to the task's."""
    if isinstance(part, WrittenTasks):
        return part
    outside = _with_variables(draft, naming)
    inputs: dict[Reference, str] = {}

    def as_input(placeholder: Placeholder) -> Reference:
        reference = outside(placeholder)
        if reference not in inputs:
            inputs[reference] = _input_name(placeholder, inputs.values())
        return Reference("inputs", (inputs[reference],))

    written = write_body(part, as_input)
    task["args"] = {name: str(reference) for reference, name in inputs.items()}
    return written


def _input_name(placeholder: Placeholder, taken: Collection[str]) -> str:
    wanted = describe(placeholder)
    if wanted in ("item", PREVIOUS) and wanted not in taken:
        return wanted  # No task may have these ids, but an input may.
    return _free_name(wanted, taken)
