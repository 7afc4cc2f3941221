"""What a valid plan cannot do as it is written."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain, islice

from goalgraph_shared.contracts.plan import PLANNER, Check, Plan, TaskSpec
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.plans.expressions import FUNCTIONS, unknown_functions
from goalgraph_shared.plans.graph import Edges, edges_of, expressions_of, reachable
from goalgraph_shared.problems import MAX_PROBLEMS, Problem, unknown

_MAX_CREATORS_COMPARED = 20
_WRITING_TOOLS = ("write_file", "write_table")
_PATTERN_CHARACTERS = frozenset("*?[!$")


def plan_warnings(plan: Plan, catalogue: Catalogue, files: Collection[str]) -> list[Problem]:
    """List the warnings for a plan. `files` are the paths that exist before it runs."""
    warnings = chain(_task_warnings(plan, catalogue), _conflicting_creations(plan, files))
    return list(islice(chain(warnings, _warnings_in_parts(plan, catalogue, files)), MAX_PROBLEMS))


def _warnings_in_parts(plan: Plan, catalogue: Catalogue, files: Collection[str]) -> Iterator[Problem]:
    for index, spec in enumerate(plan.tasks):
        if spec.plan is None:
            continue
        for warning in plan_warnings(spec.plan, catalogue, files):
            yield Problem(("tasks", index, "plan", *warning.place), warning.message)


def _task_warnings(plan: Plan, catalogue: Catalogue) -> Iterator[Problem]:
    for index, spec in enumerate(plan.tasks):
        for place, expression in expressions_of(spec):
            for name in unknown_functions(expression):
                yield Problem(("tasks", index, *place), f"CEL has an {unknown('function', name, FUNCTIONS)}")
        if not _makes_single_call(spec, catalogue):
            continue
        impossible = _duties_that_need_tools(spec)
        if impossible:
            message = f"`single` calls no tool, so the task cannot {' or '.join(impossible)}; use `loop`"
            yield Problem(("tasks", index, "reasoning"), message)


def _makes_single_call(spec: TaskSpec, catalogue: Catalogue) -> bool:
    if spec.objective is None or spec.role == PLANNER:
        return False
    reasoning = spec.reasoning or catalogue.roles[spec.role].reasoning
    return reasoning == "single"


def _duties_that_need_tools(spec: TaskSpec) -> list[str]:
    duties = []
    if spec.writes:
        duties.append("write files")
    for check in spec.checks:
        if _needs_tool(check, spec):
            duties.append(f"pass `{check}`")
    return duties


def _needs_tool(check: Check, spec: TaskSpec) -> bool:
    if check.file:
        return not spec.needs  # An earlier task may have written the file.
    return bool(check.called)


def _conflicting_creations(plan: Plan, files: Collection[str]) -> Iterator[Problem]:
    """Changes to a file that exists are merged. Two new files of one name never are."""
    creators: defaultdict[str, list[int]] = defaultdict(list)
    for index, spec in enumerate(plan.tasks):
        for path in _files_written(spec):
            if path not in files:
                creators[path].append(index)
    contested = {path: indexes for path, indexes in creators.items() if len(indexes) > 1}
    if not contested:
        return
    edges = edges_of(plan)
    for path, indexes in contested.items():
        index_by_id = {plan.tasks[index].id: index for index in indexes[:_MAX_CREATORS_COMPARED]}
        earliest = _needing_none_of_each_other(index_by_id, edges)
        # Tasks with opposite conditions do not conflict, and we cannot tell which conditions are opposite.
        certain = [name for name in earliest if plan.tasks[index_by_id[name]].when is None]
        if len(certain) > 1:
            first, second = certain[:2]
            message = f"{first} and {second} both create {path}; make one need the other, or use two files"
            yield Problem(("tasks", index_by_id[second], "writes"), message)


def _needing_none_of_each_other(ids: Collection[str], edges: Edges) -> list[str]:
    """Pick the tasks that wait for none of the others, directly or through further tasks."""
    picked = []
    for name in ids:
        ancestors = reachable(edges[name], edges.__getitem__)
        if set(ids).isdisjoint(ancestors):
            picked.append(name)
    return picked


def _files_written(spec: TaskSpec) -> set[str]:
    """Find the files that a task names outright, in its `writes` or as the path for a tool that writes."""
    named = list(spec.writes or ())
    if spec.tool in _WRITING_TOOLS and isinstance(spec.args.get("path"), str):
        named.append(spec.args["path"])
    paths = {path.removeprefix("./") for path in named}
    return {path for path in paths if _names_one_file(path)}


def _names_one_file(path: str) -> bool:
    """A path without a suffix may be a folder, and a pattern or a reference may stand for any files."""
    name = path.rpartition("/")[2]
    has_suffix = "." in name.strip(".")
    return has_suffix and _PATTERN_CHARACTERS.isdisjoint(path)
