"""What a goal did, in the form in which a replay is set beside it."""

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.tasks import plan_tasks
from goalgraph_orchestrator.files.splices import marked
from goalgraph_orchestrator.files.storage import Storage
from goalgraph_orchestrator.provenance.recording import JournalEntry, effect_of, journals, outside_calls
from goalgraph_orchestrator.store.database import Connection
from goalgraph_orchestrator.views import result_view
from goalgraph_shared.contracts.plan import TaskSpec
from goalgraph_shared.contracts.provenance import CallView, RunView
from goalgraph_shared.contracts.work import Step
from goalgraph_shared.text import shorten

_MAX_PURPOSE_CHARS = 200


def call_views(graph: Graph, entries: list[JournalEntry]) -> list[CallView]:
    """A call that a later round or task took over from the ledger was made only once, and is listed once."""
    views: dict[str | int, CallView] = {}
    for number, entry in enumerate(outside_calls(graph, entries)):
        step = entry.step
        effect = effect_of(graph, entry)
        assert effect != "pure"
        views[step.effect or number] = CallView(
            task=entry.task.id,
            tool=step.name,
            args=marked(step.args),
            result=marked(step.result),
            error=step.error,
            effect=effect,
            trusted=step.is_trusted,
            has_attachments=_has_attachments(step),
            in_replay=step.in_replay,
        )
    return list(views.values())


def _has_attachments(step: Step) -> bool:
    return bool(step.writes or step.pictures) or any(read.kind == "page" for read in step.reads)


def run_view(storage: Storage, connection: Connection, graph: Graph) -> RunView:
    goal = graph.goal
    entries = journals(connection, graph)
    return RunView(
        goal=goal.id,
        state=goal.state,
        result=result_view(storage, goal),
        models=sorted({entry.step.name for entry in entries if entry.step.kind == "model"}),
        plan=[_line_for(task.spec) for task in plan_tasks(graph, graph.root)],
        calls=[each.model_copy(update={"result": None}) for each in call_views(graph, entries)],
        usage=goal.usage,
        seconds=goal.seconds(graph.now),
    )


def _line_for(spec: TaskSpec) -> str:
    purpose = shorten(spec.purpose, _MAX_PURPOSE_CHARS)
    if spec.role:
        return f"{spec.id} ({spec.role}): {purpose}"
    return f"{spec.id}: {purpose}"
