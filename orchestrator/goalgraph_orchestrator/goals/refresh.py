"""From an ended goal and new files to a goal that may be accepted. Blocks, as admission does."""

from dataclasses import replace

from goalgraph_orchestrator.engine.goals import Inheritance, Legacy, NewGoal, Sender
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
    goal, planned, storage = earlier.goal, planned_of(earlier.root), stores.blobs.of(sender.tenant)
    if not earlier.has_ended:
        raise Conflict(f"the goal is {goal.state}; wait for it or cancel it, and then refresh it")
    if earlier.brief.plan_only:
        raise Conflict("this goal only made a plan, so there is nothing to refresh; ask for the plan again")
    inputs = {name: load_value(storage, value) for name, value in planned.variables.items()}
    submission = Submission(
        **earlier.brief.__dict__ | {"inputs": inputs | options.inputs, "follows": None},
        plan=None if planned.by_model or earlier.brief.role else plan,
        files=dict(load_tree(storage, goal.tree)) if options.files is None else options.files,
    )
    new = admit(stores, earlier.world.catalogue, sender, submission, key)
    inheritance = Inheritance(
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
    fingerprint = key and digest([new.fingerprint, goal.id, options.keep_reads])
    return replace(new, inheritance=inheritance, legacy=Legacy(planned.earlier, new.tree), fingerprint=fingerprint)


def _inherited(storage: Storage, earlier: Graph, effect: EffectRecord, goal_id: str) -> EffectRecord:
    """In the new ledger it counts as abandoned, so any other call of its tool needs approval."""
    inherited = replace(effect, is_abandoned=True, revision=0)
    task, outcome = earlier.tasks.get(effect.task), effect.outcome
    info = task and earlier.world.catalogue.tool(task.spec.role, effect.tool)
    if effect.state != "done" or outcome is None or outcome.reads or not info or info.definition != outcome.definition:
        return inherited
    # The arguments say all about this call, so the very same call gets the recorded outcome.
    args_digest = digest(load_value(storage, effect.args))
    call = ToolCall(tool=effect.tool, args=effect.args, args_digest=args_digest, effect="irreversible", definition="")
    for call.occurrence in range(len(earlier.effects_of[effect.task])):
        if call.key(earlier.goal.id, effect.task) == effect.key:
            return replace(inherited, key=call.key(goal_id, effect.task))
    return inherited
