"""A refreshed goal takes over the work that still stands. It copies it, so it outlives the earlier goal."""

from dataclasses import replace

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.inputs import evidence_for, inputs_of, variables_of
from goalgraph_orchestrator.engine.permissions import files_of, tools_of
from goalgraph_orchestrator.engine.plans import planned_of, require_valid
from goalgraph_orchestrator.engine.preparations import Given, Place, Verdict, Work
from goalgraph_orchestrator.engine.records import Reused, TaskRecord
from goalgraph_orchestrator.engine.results import review_or_succeed
from goalgraph_orchestrator.engine.tasks import add_feedback
from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.roles import AGENT, Role, ToolInfo
from goalgraph_shared.contracts.work import Proposal
from goalgraph_shared.jsondata import as_text, digest
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.prompts import as_data
from goalgraph_shared.text import shorten

_USES_MODEL = ("agent", "review", "plan")
_MAX_PLAN_CHARS = 40_000


def may_reuse(graph: Graph, task: TaskRecord) -> bool:
    if graph.goal.refresh is None or not graph.goal.refresh.is_reusing or task.kind in ("planner", "for_each"):
        return False
    if task.is_look:
        return _would_see_the_same(graph, graph.tasks[str(task.parent)])
    # A replan answers to what has happened in this goal.
    return task.kind != "plan" or not planned_of(graph.tasks[str(task.parent)]).revision


def _would_see_the_same(graph: Graph, owner: TaskRecord) -> bool:
    """An earlier acceptance stands only for the same plan, of which no task has run again."""
    planned = planned_of(owner)
    if planned.look is None or not planned.look.is_closing or planned.look.shortfalls:
        return False
    if planned.proposal_by == "planner":
        return False
    return not any(task.attempts for task in graph.descendants(owner) if not task.is_helper)


def place_of(graph: Graph, task: TaskRecord) -> Place:
    if task.parent is None:
        return ()
    parent = graph.tasks[task.parent]
    if parent.kind == "for_each" and task.item is not None:
        return (*place_of(graph, parent), digest([repr(task.item.inline), task.item.blob, task.occurrence]))
    return (*place_of(graph, parent), f"@{task.spec.id}" if task.is_helper else task.spec.id)


def given_to(graph: Graph, task: TaskRecord) -> Given:
    return Given(
        place=place_of(graph, task),
        round=task.round,
        spec=task.spec,
        inputs=inputs_of(graph, task),
        variables=variables_of(graph, task),
        item=task.item,
        files=files_of(graph.tasks, task, graph.goal.tree),
        tools=_tools(graph, task),
        setup=_setup(graph, task),
        evidence=evidence_for(graph, task),
    )


def note_setup(graph: Graph, task: TaskRecord) -> None:
    """A worker is about to do the task. Settings change, so keep what they are now."""
    task.reused, task.corrected_by = None, None
    if task.kind in _USES_MODEL:
        task.setup = _setup(graph, task)


def take_over(graph: Graph, task: TaskRecord, verdict: Verdict) -> bool:
    """False if the task has to run."""
    task.stale, work = verdict.stale, verdict.work
    if work is not None and work.plan is not None:
        owner = graph.tasks[str(task.parent)]
        planned = planned_of(owner)
        planned.variables = planned.variables | work.variables
        try:
            require_valid(graph, owner, work.plan, by_model=False)
        except InvalidInput as error:
            task.stale, work = f"the plan no longer fits: {error.problems[0].message}", None
        else:
            planned.proposal = Proposal(
                plan=work.plan, reason="the earlier plan still fits", by_model=work.is_models_plan
            )
            planned.proposal_by = "refresh"
            graph.save(owner)
    if work is not None:
        _copy(graph, task, work)
        review_or_succeed(graph, task)
    elif verdict.earlier_plan is not None:
        add_feedback(
            task,
            f"This goal was planned before, but {task.stale}. Keep the id and the exact wording of every task that "
            f"still fits, so that it need not run again. The earlier plan:\n"
            + as_data(shorten(as_text(verdict.earlier_plan), _MAX_PLAN_CHARS)),
        )
    return work is not None


def _copy(graph: Graph, task: TaskRecord, work: Work) -> None:
    assert graph.goal.refresh is not None
    old = work.task
    task.reused = old.reused or Reused(graph.goal.refresh.earlier, old.usage or Usage())
    task.is_launched, task.started_at, task.steps = True, graph.now, len(work.steps)
    task.output, task.changes, task.finding = old.output, work.changes, old.finding
    task.sources, task.caveats, task.reads, task.called = old.sources, old.caveats, old.reads, old.called
    task.setup, task.corrected_by, task.call = old.setup, old.corrected_by, old.call
    task.shown = old.shown
    # A review is a task of its own, which adds its result again.
    reviews = {str(check) for check in old.spec.checks if check.review}
    task.checks = [each for each in old.checks if each.check not in reviews]
    graph.outbox.rows.steps += [(task.id, task.round, step.model_copy(update={"usage": None})) for step in work.steps]
    for request in work.approvals:
        # Under another subject, so that it is evidence and approves nothing new.
        name = f"{graph.goal.id}.r{len(graph.requests) + 1}"
        graph.save(replace(request, id=name, task=task.id, subject=f"earlier {name}"))
    graph.emit("task.reused", task.id, goal=task.reused.goal)


def _role(graph: Graph, task: TaskRecord) -> Role:
    return graph.world.catalogue.role(task.spec.role)


def _tools(graph: Graph, task: TaskRecord) -> dict[str, ToolInfo | None]:
    names = tools_of(graph.tasks, task, _role(graph, task))
    return {name: graph.world.catalogue.tool(task.spec.role, name) for name in names}


def _setup(graph: Graph, task: TaskRecord) -> dict[str, str]:
    if task.kind not in _USES_MODEL:
        return {}
    role, agent = _role(graph, task), graph.world.catalogue.tool(task.spec.role, AGENT)
    options = role.model_dump(include={"temperature", "reasoning_effort", "extra_body"}, exclude_defaults=True)
    return {
        "model": role.model or (agent.description if agent else ""),
        "prompt": digest([role.instructions, role.reasoning, agent and agent.definition, *options.items()])[:16],
        "tools": digest({name: info and info.definition for name, info in _tools(graph, task).items()})[:16],
    }
