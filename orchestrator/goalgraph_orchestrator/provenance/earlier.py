"""The goal that a refresh starts from, and the decision whether its work stands in for a task."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from dataclasses import replace

from goalgraph_orchestrator.engine.graph import Graph, World
from goalgraph_orchestrator.engine.looks import has_accepted
from goalgraph_orchestrator.engine.plans import current_plan, planned_of
from goalgraph_orchestrator.engine.preparations import Given, Place, Preparation, Prepared, Verdict, Work
from goalgraph_orchestrator.engine.records import RequestRecord, TaskRecord
from goalgraph_orchestrator.engine.reuse import given_to, place_of
from goalgraph_orchestrator.errors import NotFound
from goalgraph_orchestrator.files.layers import add_layer
from goalgraph_orchestrator.files.storage import Storage, load_changes, load_tree
from goalgraph_orchestrator.provenance import staleness
from goalgraph_orchestrator.provenance.record import journal_of, layer_of, load_graph
from goalgraph_orchestrator.store import queries
from goalgraph_orchestrator.store.database import Database
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.work import Step
from goalgraph_shared.file_view import View

_MAX_KEPT = 4


class Earlier:
    def __init__(self, graph: Graph, database: Database, storage: Storage) -> None:
        self.graph, self._database, self._storage = graph, database, storage
        self._tasks: defaultdict[Place, list[TaskRecord]] = defaultdict(list)
        for task in graph.descendants(graph.root):
            self._tasks[place_of(graph, task)].append(task)
        self._approvals: defaultdict[str | None, list[RequestRecord]] = defaultdict(list)
        for request in graph.requests.values():
            if request.state in ("approved", "answered"):
                self._approvals[request.task].append(request)

    def judge(self, job: Preparation, base: str | None, *, as_if_unchanged: bool = False) -> Verdict:
        """With `as_if_unchanged`, a stale task comes with its earlier work too, so that a dry run can go on."""
        assert job.given is not None and job.refresh is not None
        new, storage = job.given, self._storage
        candidates = self._tasks.get(new.place, [])
        done = [each for each in candidates if each.state == "succeeded"]
        if candidates and candidates[-1].is_look:
            done = list(filter(has_accepted, candidates[-1:]))
        if not done:
            state = candidates[0].state if candidates else None
            return Verdict(
                "it is new" if state is None else f"it {'failed' if state == 'failed' else 'did not run'} last time"
            )
        task = done[0]
        with self._database.read() as connection:
            steps = journal_of(connection, self.graph, task)
        if task.steps and not steps:
            raise NotFound("goal", self.graph.goal.id)
        old = given_to(self.graph, task)
        view = View(load_tree(storage, job.tree), load_changes(storage, base), new.files.reads)
        is_planning = task.kind == "plan" and not task.is_look
        plan = current_plan(self.graph, self.graph.tasks[str(task.parent)]) if is_planning else None
        stale = (
            staleness.changed_read(task.reads, view)
            or staleness.changed_tool(steps, new, keep_reads=job.refresh.keep_reads)
            or staleness.changed_job(storage, task, old, new)
            or staleness.changed_evidence(task, old, new)
        )
        if is_planning:
            looks = self._tasks.get((*new.place[:-1], "@look"), [])
            was_revised = len(done) > 1 or any(each.state == "succeeded" and not has_accepted(each) for each in looks)
            stale = stale or self._misfit(plan, old, new, view, was_revised=was_revised)
        earlier_plan = plan.to_data() if plan else None
        if (stale and not as_if_unchanged) or (is_planning and plan is None):
            return Verdict(stale, earlier_plan=earlier_plan)
        return Verdict(stale, self._work(job, base, task, steps, plan), earlier_plan)

    def _misfit(self, plan: Plan | None, old: Given, new: Given, view: View, *, was_revised: bool) -> str | None:
        if plan is None:
            return "the earlier plan never took effect"
        storage = self._storage
        before = View(load_tree(storage, old.files.tree), load_changes(storage, old.files.changes), old.files.reads)
        if before.observe("listing", "**") != view.observe("listing", "**"):
            return "files were added or removed"
        if was_revised and before.observe("scan", "**") != view.observe("scan", "**"):
            return "the plan was revised for what the files held then"
        return staleness.changed_survey(storage, plan, old, new)

    def _work(self, job: Preparation, base: str | None, task: TaskRecord, steps: list[Step], plan: Plan | None) -> Work:
        assert job.given is not None
        layer = layer_of(self._storage, task)
        for name in [task.output and task.output.blob, *(entry and entry.hash for entry in layer.values())]:
            if name and self._storage.size(name) is None:
                raise NotFound("blob", name)
        changes = add_layer(self._storage, base, layer, job.task, job.given.round) if layer else base
        work = Work(task, changes, steps, self._approvals.get(task.id, []))
        if plan is None:
            return work
        planned = planned_of(self.graph.tasks[str(task.parent)])
        return replace(work, plan=plan, is_models_plan=planned.is_models_plan, variables=planned.variables)


class EarlierGoals:
    """Keeps the few that refreshes are under way from. Any thread may call it."""

    def __init__(self, database: Database, world: Callable[[], World]) -> None:
        self._database, self._world = database, world
        self._kept: OrderedDict[str, Earlier] = OrderedDict()
        self._lock = threading.Lock()

    def with_verdict(self, job: Preparation, prepared: Prepared, storage: Storage) -> Prepared:
        if job.refresh is None or prepared.failure or prepared.skip:
            return prepared
        try:
            verdict = self._get(job.tenant, job.refresh.earlier, storage).judge(job, prepared.changes)
        except NotFound:
            verdict = Verdict("the earlier goal was deleted or pruned")
        return replace(prepared, verdict=verdict)

    def _get(self, tenant: str, goal_id: str, storage: Storage) -> Earlier:
        with self._lock, self._database.read() as connection:
            version, _ = queries.versions(connection, [goal_id]).get(goal_id, (None, None))
            earlier = self._kept.pop(goal_id, None)
            if earlier is None or earlier.graph.goal.version != version:
                earlier = Earlier(load_graph(connection, tenant, goal_id, self._world()), self._database, storage)
            self._kept[goal_id] = earlier
            if len(self._kept) > _MAX_KEPT:
                self._kept.popitem(last=False)
            return earlier
