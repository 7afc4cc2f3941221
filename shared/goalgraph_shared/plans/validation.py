"""All that can be known to be wrong with a plan before it runs."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from goalgraph_shared.contracts.plan import PLANNER, Check, JsonSchema, Plan, TaskSpec
from goalgraph_shared.contracts.roles import Catalogue, ToolInfo
from goalgraph_shared.plans.expressions import FUNCTIONS, names_in, unknown_functions
from goalgraph_shared.plans.graph import edges_of, expressions_of, find_cycle, reachable, references_of
from goalgraph_shared.plans.references import Reference, find_references, whole_reference
from goalgraph_shared.plans.schemas import argument_problems, mismatches, schema_fault
from goalgraph_shared.problems import MAX_PROBLEMS, InvalidInput, Place, Problem, unknown

_MAX_RIVALS = 20
_MAX_CYCLE_SHOWN = 20
_CEL_TYPES = {"int", "uint", "double", "bool", "string", "bytes", "list", "map", "type", "null_type", "optional"}


def validate_plan(
    plan: Plan,
    catalogue: Catalogue | None,
    *,
    inputs: Collection[str] = (),
    by_model: bool = False,
    trusted: Plan | None = None,
) -> None:
    """Raise `InvalidInput` for a plan that cannot run. Without a catalogue, roles and tools pass.

    `inputs` names what `${inputs.NAME}` may refer to besides the plan's own inputs.
    A model may keep the `command` checks of a `trusted` earlier revision.
    """
    commands = {check.command for spec in trusted.tasks for check in spec.checks} if trusted else set()
    needs_result = by_model and (trusted is None or trusted.result is not None)
    validation = _Validation(plan, catalogue, {*plan.inputs, *inputs}, commands if by_model else None, needs_result)
    found = validation.problems()
    if problems := list(islice(found, MAX_PROBLEMS)):
        raise InvalidInput(problems)
    edges = edges_of(plan)
    if cycle := find_cycle(edges):
        shown = cycle if len(cycle) <= _MAX_CYCLE_SHOWN else [*cycle[:_MAX_CYCLE_SHOWN], "...", cycle[-1]]
        message = f"these tasks need each other in a cycle: {' -> '.join(shown)}; remove one of the edges"
        raise InvalidInput([Problem(("tasks", list(edges).index(cycle[0])), message)])


def plan_warnings(plan: Plan, catalogue: Catalogue, files: Collection[str]) -> list[Problem]:
    """What a valid plan cannot do as it is written. `files` are the paths that exist before it runs."""
    return list(islice(chain(_task_warnings(plan, catalogue), _rival_creators(plan, files)), MAX_PROBLEMS))


def _task_warnings(plan: Plan, catalogue: Catalogue) -> Iterator[Problem]:
    for index, spec in enumerate(plan.tasks):
        for place, expression in expressions_of(spec):
            for name in unknown_functions(expression):
                yield Problem(("tasks", index, *place), f"CEL has an {unknown('function', name, FUNCTIONS)}")
        is_agent = spec.objective is not None and spec.role != PLANNER
        if is_agent and (spec.reasoning or catalogue.roles[spec.role].reasoning) == "single":
            unmet = ["write files"] if spec.writes else []
            unmet += [f"pass `{each}`" for each in spec.checks if each.called or (each.file and not spec.needs)]
            if unmet:
                message = f"`single` calls no tool, so the task cannot {' or '.join(unmet)}; use `loop`"
                yield Problem(("tasks", index, "reasoning"), message)


def _rival_creators(plan: Plan, files: Collection[str]) -> Iterator[Problem]:
    """Changes to a file that exists are merged. Two new files of one name never are."""
    writers: defaultdict[str, list[int]] = defaultdict(list)
    for index, spec in enumerate(plan.tasks):
        named = [spec.args.get("path")] if spec.tool in ("write_file", "write_table") else []
        for path in {each.removeprefix("./") for each in (*(spec.writes or ()), *named) if isinstance(each, str)}:
            if "." in path.rpartition("/")[2].strip(".") and not set(path) & set("*?[!$") and path not in files:
                writers[path].append(index)
    edges = edges_of(plan) if any(len(each) > 1 for each in writers.values()) else {}
    for path, indexes in writers.items():
        ids = {plan.tasks[index].id: index for index in indexes[:_MAX_RIVALS]} if len(indexes) > 1 else {}
        first = [name for name in ids if ids.keys().isdisjoint(reachable(edges[name], edges.__getitem__))]
        # Tasks with opposite conditions are not rivals, and which are opposite is not known.
        if len(first := [name for name in first if plan.tasks[ids[name]].when is None]) > 1:
            message = f"{first[0]} and {first[1]} both create {path}; make one need the other, or use two files"
            yield Problem(("tasks", ids[first[1]], "writes"), message)


def bind_inputs(plan: Plan, given: dict[str, Any]) -> dict[str, Any]:
    """The value of each of the plan's inputs, defaults filled in."""
    problems = [Problem((name,), unknown("input", name, plan.inputs)) for name in given if name not in plan.inputs]
    bound = {}
    for name, schema in plan.inputs.items():
        if name in given or "default" in schema:
            bound[name] = given.get(name, schema.get("default"))
            problems += mismatches(bound[name], schema, (name,))
        else:
            problems.append(Problem((name,), f"is required; pass it, as in --input {name}=VALUE"))
    if problems:
        raise InvalidInput(problems).under("inputs")
    return bound


def call_problems(spec: TaskSpec, tool: ToolInfo) -> list[Problem]:
    undecided = frozenset(str(place[0]) for place, _ in find_references(spec.args))
    return argument_problems(spec.args, tool.parameters, ("args",), undecided=undecided)


def contract_problems(schema: JsonSchema | None, checks: list[Check], place: Place = ()) -> Iterator[Problem]:
    if schema is not None and (fault := schema_fault(schema)):
        yield Problem((*place, "output_schema"), fault)
    for index, check in enumerate(checks):
        try:
            if check.expr is not None:
                names_in(check.expr)
        except InvalidInput as error:
            yield Problem((*place, "checks", index, "expr"), str(error))


@dataclass
class _Validation:
    plan: Plan
    catalogue: Catalogue | None
    inputs: set[str]
    free_commands: set[str | None] | None
    """The `command` checks that need no run_command. None for a person's plan, where all are."""
    needs_result: bool

    def __post_init__(self) -> None:
        self.specs = {spec.id: spec for spec in reversed(self.plan.tasks)}

    def problems(self) -> Iterator[Problem]:
        for name, schema in self.plan.inputs.items():
            if fault := schema_fault(schema):
                yield Problem(("inputs", name), fault)
        for index, spec in enumerate(self.plan.tasks):
            try:
                for problem in self._task(spec):
                    yield Problem(("tasks", index, *problem.place), problem.message)
            except InvalidInput as error:
                yield from error.under("tasks", index).problems
        try:
            for place, reference in find_references(self.plan.result, ("result",)):
                yield from self._reference(place, reference, has_item=False)
        except InvalidInput as error:
            yield from error.problems
        if self.needs_result and self.plan.result is None:
            yield Problem(("result",), "is required; refer to the task that gives the answer, as ${id}")

    def _task(self, spec: TaskSpec) -> Iterator[Problem]:
        if self.specs[spec.id] is not spec:
            yield Problem(("id",), f"the id {spec.id!r} is used twice; rename one")
        for index, need in enumerate(spec.needs):
            if need not in self.specs:
                yield Problem(("needs", index), unknown("task", need, self.specs))
        for place, reference in references_of(spec):
            has_item = spec.for_each is not None and place != ("for_each",)
            yield from self._reference(place, reference, has_item=has_item)
        if spec.for_each is not None and whole_reference(spec.for_each) is None:
            yield Problem(("for_each",), "must be one reference to a list, such as ${files}")
        if spec.output_schema is not None and (fault := schema_fault(spec.output_schema)):
            yield Problem(("output_schema",), fault)
        for place, expression in expressions_of(spec):
            yield from self._expression(place, expression, spec)
        if self.catalogue is not None and spec.wait is None:
            yield from self._authority(spec, self.catalogue)

    def _reference(self, place: Place, reference: Reference, *, has_item: bool) -> Iterator[Problem]:
        first = reference.path[0] if reference.path else None
        if reference.name == "item":
            if not has_item:
                yield Problem(place, "${item} exists only inside a task with 'for_each'")
        elif reference.name == "inputs":
            if first is not None and first not in self.inputs:
                yield Problem(place, f"{reference}: {unknown('input', str(first), self.inputs)}")
        elif (target := self.specs.get(reference.name)) is None:
            yield Problem(place, f"{reference}: {unknown('task', reference.name, self.specs)}")
        elif isinstance(first, str) and target.for_each is None and target.wait is not None:
            if first not in (names := ("received", "payload") if target.wait.signal else ("until",)):
                yield Problem(place, f"{reference}: {unknown('field', first, names)}")
        elif isinstance(first, str) and target.for_each is None:
            schema = target.output_schema or {}
            fields = schema.get("properties")
            if isinstance(fields, dict) and first not in fields and not schema.get("additionalProperties"):
                yield Problem(place, f"{reference}: {unknown('field', first, fields)}")
            elif target.objective and schema.get("type", "object" if schema else "string") == "string":
                yield Problem(place, f"{reference}: {target.id!r} gives text; give it an output_schema with {first!r}")

    def _expression(self, place: Place, expression: str, spec: TaskSpec) -> Iterator[Problem]:
        try:
            names = names_in(expression)
        except InvalidInput as error:
            yield Problem(place, str(error))
            return
        known = {"inputs", *_CEL_TYPES}
        if place != ("when",):
            known |= {"output", "item"} if spec.for_each else {"output"}
        packed = "".join(expression.split())
        if (
            "-" in packed
            and any(name not in known and name not in self.specs for name in names)
            and (ids := [each for each in self.specs if "-" in each and each in packed])
        ):
            yield Problem(
                place, f"an id with a hyphen cannot stand in CEL; rename {ids[0]!r} to {ids[0].replace('-', '_')!r}"
            )
            return
        for name in names:
            is_bound_by_macro = f"({name}," in packed or f",{name}," in packed
            if name not in known and name not in self.specs and not is_bound_by_macro:
                yield Problem(place, unknown("name", name, {*self.specs, *known - _CEL_TYPES}))

    def _authority(self, spec: TaskSpec, catalogue: Catalogue) -> Iterator[Problem]:
        role = catalogue.roles.get(spec.role)
        if role is None:
            yield Problem(("role",), unknown("role", spec.role, catalogue.roles))
            return
        granted = role.tools
        if spec.role == PLANNER:
            granted = [name for each in catalogue.roles.values() for name in each.tools]
            if spec.tool is not None:
                yield Problem(("tool",), "the planner runs no tools; give it an objective")
        for index, name in enumerate(spec.tools or []):
            if name not in granted:
                yield Problem(("tools", index), _not_granted(name, spec.role, granted, catalogue))
        usable = granted if spec.tools is None else spec.tools
        if spec.tool is not None and spec.tool not in usable:
            yield Problem(("tool",), _not_granted(spec.tool, spec.role, usable, catalogue))
        elif spec.tool is not None and (versions := catalogue.versions(spec.role, spec.tool)):
            misfits = [call_problems(spec, each) for each in versions]
            yield from misfits[0] if all(misfits) else ()
        for index, check in enumerate(spec.checks):
            place = ("checks", index, check.kind)
            if check.called is not None and check.called not in usable:
                yield Problem(place, _not_granted(check.called, spec.role, usable, catalogue))
            is_free = self.free_commands is None or check.command in self.free_commands
            if check.command is not None and not is_free and "run_command" not in usable:
                yield Problem(place, "a command check needs run_command among the task's tools")
            if check.review is not None and "reviewer" not in catalogue.roles:
                yield Problem(place, "a review needs the reviewer role, which this goal may not use")


def _not_granted(tool: str, role: str, usable: Collection[str], catalogue: Catalogue) -> str:
    holders = [name for name, each in catalogue.roles.items() if tool in each.tools]
    if role in holders:
        return f"{tool!r} is not among this task's 'tools'; add it there"
    if holders:
        return f"the role {role!r} does not have the tool {tool!r}; use the role {' or '.join(holders)}"
    return unknown("tool", tool, usable)
