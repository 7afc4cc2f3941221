"""After a restore, a person decides whether an effect from before it is undone."""

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.ledger.descriptions import about_call
from goalgraph_orchestrator.engine.ledger.undoing import effect_of
from goalgraph_orchestrator.engine.records import TaskRecord
from goalgraph_orchestrator.engine.requests import ask, latest_request
from goalgraph_shared.contracts.protocol import PAUSED, Reply


def hold_undo(graph: Graph, task: TaskRecord) -> Reply | None:
    """Gives None if the undo may go on.

    The goal may have succeeded after the backup was taken, and then the world relies on the effect.
    """
    hold = graph.world.hold
    effect = effect_of(graph, task)
    if hold is None or effect.created_at > hold.restored_at or not effect.may_stand:
        return None
    subject = f"undo {effect.key} after the restore at {hold.restored_at}"
    request = latest_request(graph, subject)
    if request is not None and request.state == "approved":
        return None
    message = (
        f"A call of {effect.tool} is due to be undone, but the service was restored from a backup, and the goal may "
        "have ended otherwise since. Approve to undo it, answer if it has been undone, or reject to leave it standing."
    )
    detail = about_call(graph, task.spec.role, effect.tool) | {"key": effect.key}
    ask(graph, task, "undo", subject, message, detail, effect.args)
    return PAUSED
