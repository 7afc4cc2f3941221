"""What a task is given of other tasks' work."""

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.permissions import planners_above, tools_of
from goalgraph_orchestrator.engine.preparations import Evidence
from goalgraph_orchestrator.engine.records import TaskRecord
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.plan import TaskSpec
from goalgraph_shared.contracts.work import SURVEY, TABLE_TOOLS, Input, describe_call
from goalgraph_shared.plans.graph import expressions_of, names_used, reachable, references_of
from goalgraph_shared.prompts import as_data
from goalgraph_shared.text import shorten

_MAX_PURPOSE_CHARS = 500
_MAX_CALLS_NAMED = 50
_MAX_USES = 10


def as_input(task: TaskRecord) -> Input:
    absent = None
    if task.output is None:
        absent = f"the task failed: {task.failure.message}" if task.failure else "the task was skipped"
    return Input(value=task.output or Value(), absent=absent)


def _with_notes(graph: Graph, task: TaskRecord) -> Input:
    """For a model. A tool task's output comes with its arguments, so that it can be cited."""
    given = as_input(task)
    given.sources, given.caveats = task.sources, task.caveats
    if task.spec.tool is None:
        given.purpose = shorten(task.spec.purpose, _MAX_PURPOSE_CHARS)
    else:
        callers = graph.children(task)[:_MAX_CALLS_NAMED] if task.kind == "for_each" else [task]
        given.purpose = "; ".join(each.call or describe_call(task.spec.tool, task.spec.args) for each in callers)
    return given


def needed_tasks(graph: Graph, task: TaskRecord) -> list[TaskRecord]:
    """An element sees what its `for_each` needs, a planner what its part needs, a reviewer the work and its inputs."""
    parent = graph.tasks[task.parent] if task.parent else None
    needs = [graph.tasks[name] for name in task.needs]
    if parent is not None and parent.kind == "for_each":
        # Not the list itself, unless it asks: every element would pay for it, and change with it.
        wanted = {*task.spec.needs, *names_used(task.spec)}
        needs += [each for each in needed_tasks(graph, parent) if each.spec.id in wanted]
    elif parent is not None and task.kind in ("plan", "survey", "review"):
        needs += needed_tasks(graph, parent)
    if parent is not None and task.kind == "review":
        needs.append(parent)
    return needs


def inputs_of(graph: Graph, task: TaskRecord) -> dict[str, Input]:
    needs = needed_tasks(graph, task)
    if task.kind not in ("tool", "for_each", "wait"):
        inputs = {SURVEY if each.kind == "survey" else each.spec.id: _with_notes(graph, each) for each in needs}
    elif task.spec.tool in TABLE_TOOLS:
        inputs = {each.spec.id: as_input(each) for each in needs}
    else:
        # No model reads these, so outputs that nothing refers to stay behind.
        used = set(names_used(task.spec))
        return {each.spec.id: as_input(each) for each in needs if each.spec.id in used}
    fan_outs = [each for each in needs if each.kind == "for_each"]
    if fan_outs and _may_query_tables(graph, task):
        for each in fan_outs:
            inputs[each.spec.id].items = each.items
    return inputs


def _may_query_tables(graph: Graph, task: TaskRecord) -> bool:
    tools = tools_of(graph.tasks, task, graph.world.catalogue.role(task.spec.role))
    return any(name in tools for name in TABLE_TOOLS)


def uses_of(graph: Graph, task: TaskRecord) -> list[str]:
    """Says what the tasks that depend on this one, or on its `for_each`, will do with its output."""
    name = str(task.parent) if task.is_element else task.id
    dependants = (graph.tasks[each] for each in graph.index.dependants.get(name, ()))
    specs = [each.spec for each in dependants if each.state != "dropped" and not each.is_helper]
    return [f"{spec.id}: {_describe_job(spec)}" for spec in specs[:_MAX_USES]]


def _describe_job(spec: TaskSpec) -> str:
    if spec.tool is not None:
        return describe_call(spec.tool, spec.args)
    return shorten(spec.purpose, _MAX_PURPOSE_CHARS)


def variables_of(graph: Graph, task: TaskRecord) -> dict[str, Value]:
    """The plan's inputs that the task refers to. A planner gets them all."""
    owner = next(planners_above(graph.tasks, task), None)
    if owner is None or owner.planned is None or not (variables := owner.planned.variables):
        return {}
    paths = [reference.path for _, reference in references_of(task.spec) if reference.name == "inputs"]
    if task.kind == "plan" or () in paths or any("inputs" in text for _, text in expressions_of(task.spec)):
        return variables
    return {str(path[0]): variables[str(path[0])] for path in paths if path[0] in variables}


def background_of(graph: Graph) -> list[str]:
    """What every model of the goal is told: the goals that it follows, and how people have steered it."""
    planned = graph.root.planned
    assert planned is not None
    told = [f"A person has since changed the goal. This overrides what it says: {each}" for each in planned.directions]
    if not planned.earlier:
        return told
    blocks = [
        as_data("\n".join(filter(None, [f"Goal: {each.goal}", each.outcome, each.sources])), earlier_goal=each.id)
        for each in planned.earlier
    ]
    return ["\n".join(["This goal follows up on earlier ones, which are over. Oldest first:", *blocks]), *told]


def ancestors(graph: Graph, task: TaskRecord) -> list[TaskRecord]:
    """Every task whose work this one builds on, also inside sub-plans and `for_each`."""

    def sources(name: str) -> list[str]:
        each = graph.tasks[name]
        inherited = [] if each.parent is None else needed_tasks(graph, graph.tasks[each.parent])
        inside = graph.children(each) if each.is_done else []
        return [*each.needs, *(other.id for other in (*inherited, *inside))]

    return [graph.tasks[name] for name in reachable([task.id], sources)[1:]]


def evidence_for(graph: Graph, task: TaskRecord) -> Evidence:
    """For a `quotes` check, and the final check of a plan. The elements of a `for_each` share theirs."""
    if task.kind != "check" and not any(check.quotes for check in task.spec.checks):
        return Evidence()
    parent = graph.tasks[task.parent or task.id]
    if (evidence := graph.evidence.get(key := (parent.id, parent.round))) is not None:
        return evidence
    evidence = Evidence()
    for each in ancestors(graph, task):
        evidence.called.update(each.called)
        for read in each.reads:
            evidence.reads.setdefault(read.source, set()).add(read)
            if read.kind == "scan":
                evidence.scans.add(read)
            elif read.kind in ("file", "page"):
                evidence.blobs.add(read.hash)
    if parent.kind == "for_each":
        graph.evidence[key] = evidence
    return evidence
