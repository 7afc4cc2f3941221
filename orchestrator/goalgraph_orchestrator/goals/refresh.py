"""From an ended goal and new files to a goal that may be accepted. This blocks, as admission does."""

from dataclasses import replace

from goalgraph_orchestrator.engine.goals import FollowUpStart, NewGoal, RefreshStart, Sender
from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.plans import planned_of
from goalgraph_orchestrator.engine.records import EffectRecord, Refresh
from goalgraph_orchestrator.errors import Conflict
from goalgraph_orchestrator.files.storage import Storage, load_tree, load_value
from goalgraph_orchestrator.goals.admission import admit
from goalgraph_orchestrator.store.stores import Stores
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.protocol import ToolCall
from goalgraph_shared.contracts.provenance import RefreshOptions
from goalgraph_shared.contracts.submission import Submission
from goalgraph_shared.jsondata import digest


def admit_refresh(
    stores: Stores, sender: Sender, earlier: Graph, plan: Plan | None, options: RefreshOptions, key: str | None
) -> NewGoal:
    """The earlier submission is admitted afresh, so today's roles, ceilings and limits hold."""
    goal = earlier.goal
    planned = planned_of(earlier.root)
    storage = stores.blobs.of(sender.tenant)
    if not earlier.has_ended:
        raise Conflict(f"the goal is {goal.state}; wait for it or cancel it, and then refresh it")
    if earlier.brief.plan_only:
        raise Conflict("this goal only made a plan, so there is nothing to refresh; ask for the plan again")
    inputs = {name: load_value(storage, value) for name, value in planned.variables.items()}
    brief = earlier.brief.__dict__ | {"inputs": inputs | options.inputs, "follows": None}
    if planned.by_model or earlier.brief.role:
        plan = None  # Only a plan that a person wrote is submitted again.
    files = options.files
    if files is None:
        files = dict(load_tree(storage, goal.tree))
    submission = Submission(**brief, plan=plan, files=files)
    new = admit(stores, earlier.world.catalogue, sender, submission, key)
    start = RefreshStart(
        Refresh(goal.id, options.keep_reads),
        effects=[
            _inherited(storage, earlier, each, new.id)
            for each in earlier.effects.values()
            if each.is_irreversible and each.state != "absent"
        ],
        approved=goal.approved,
        room={name: goal.budget[name] for name in ("tasks", "depth")},
        directions=planned.directions,
    )
    if key:
        new = replace(new, fingerprint=digest([new.fingerprint, goal.id, options.keep_reads]))
    return replace(new, refresh_start=start, follow_up_start=FollowUpStart(planned.earlier, new.tree))


def _inherited(storage: Storage, earlier: Graph, effect: EffectRecord, goal_id: str) -> EffectRecord:
    """In the new ledger the effect counts as abandoned, so any other call of its tool needs approval."""
    inherited = replace(effect, is_abandoned=True, revision=0)
    if not _depends_only_on_its_arguments(earlier, effect):
        return inherited
    # The effect takes the key that the very same call has in the new goal, which then gets the recorded outcome.
    args_digest = digest(load_value(storage, effect.args))
    call = ToolCall(tool=effect.tool, args=effect.args, args_digest=args_digest, effect="irreversible", definition="")
    for occurrence in range(len(earlier.effects_of[effect.task])):
        call.occurrence = occurrence
        if call.key(earlier.goal.id, effect.task) == effect.key:
            return replace(inherited, key=call.key(goal_id, effect.task))
    return inherited


def _depends_only_on_its_arguments(earlier: Graph, effect: EffectRecord) -> bool:
    """The call is done, it read no file, and its tool has not changed since."""
    task = earlier.tasks.get(effect.task)
    if task is None or effect.state != "done" or effect.outcome is None or effect.outcome.reads:
        return False
    tool = earlier.world.catalogue.tool(task.spec.role, effect.tool)
    return tool is not None and tool.definition == effect.outcome.definition
