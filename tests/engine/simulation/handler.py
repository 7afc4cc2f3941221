"""What an attempt does: the calls of a tool task or of an imitated model, and then its report."""

import random
from collections import Counter

from goalgraph_orchestrator.files.layers import add_layer
from goalgraph_orchestrator.preparing import Values
from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.files import Entry
from goalgraph_shared.contracts.outcome import Failure, Outage, Value
from goalgraph_shared.contracts.protocol import Finish
from goalgraph_shared.contracts.work import Proposal, Report, Step
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.plans.references import resolve
from goalgraph_shared.problems import InvalidInput
from tests.engine.simulation.attempt import Over, failing
from tests.engine.simulation.calls import call_tool, undo
from tests.engine.simulation.plans import PAYEES, SETTINGS, models_plan, random_output

_MOST_TOKENS = 100
_MODEL_CALL = (None, None)


def carry_out(attempt):
    assignment = attempt.assignment
    world = attempt.world
    world.witness.assigned(assignment)
    try:
        if assignment.kind == "undo":
            report = yield from undo(attempt)
        else:
            receipts = yield from _make_calls(attempt)
            report = _conclude(world, assignment, receipts)
    except Over as over:
        if over.report is None:
            raise
        report = over.report
    changes = None
    if report.layer:
        changes = add_layer(world.blobs, assignment.files.changes, report.layer, assignment.task_id, assignment.round)
    sent_at = world.clock.now
    yield from attempt.tell(Finish(op="finish", token=assignment.token, steps=attempt.unsent, report=report), changes)
    if attempt.deferred is not None:
        attempt.deferred.vouch_for(world.clock.now, sent_at + report.deferral.timeout_seconds)


def _make_calls(attempt):
    """Gives the receipts on which the task's output rests."""
    assignment = attempt.assignment
    world = attempt.world
    journal = {step.index: step for step in assignment.journal}
    occurrences = Counter()
    receipts = []
    chosen_at = None
    for index, (tool, value) in enumerate(_script(world, assignment)):
        step = journal.get(index)
        if step is None and world.strikes("drain", 0.03):
            raise Over(Report(outcome="handed_back", delay_seconds=world.rng.choice([0, 2])))
        if tool is None:
            chosen_at = index
            if step is None:
                yield from _call_model(attempt, index)
            continue
        if step is None:
            step = yield from call_tool(attempt, index, tool, value, occurrences[tool, value], chosen_at)
        if not step.refused:
            occurrences[tool, value] += 1
        if step.crashed or (step.error is not None and assignment.kind == "tool"):
            raise failing("tool_error", step.error)
        if step.result is not None and step.result.inline is not None:
            receipts.append(step.result.inline)
    return receipts


def _script(world, assignment):
    """Every attempt of a round wants the same calls, as a model that is replayed would."""
    if assignment.kind == "tool":
        return [(assignment.spec.tool, _argument_of(world, assignment))]
    if assignment.kind != "agent":
        return [_MODEL_CALL]
    # Half of the agents want the same calls in every round, and in a refresh too.
    rng = random.Random(f"{assignment.context['customer']} {assignment.task_id}")
    if rng.random() < 0.5:
        rng.seed(f"{assignment.goal_id} {assignment.task_id} {assignment.round}")
    script = [_MODEL_CALL]
    for _ in range(rng.randint(0, 2)):
        call = (rng.choice(world.tools), rng.choice(PAYEES))
        doubled_in_one_reply = [call, call]
        insisted_on = [call, call, _MODEL_CALL, call]
        script += rng.choice([[call], [call], [call], doubled_in_one_reply, insisted_on])
    return script


def _argument_of(world, assignment):
    values = Values(world.blobs, assignment.inputs, assignment.variables, assignment.item)
    try:
        return as_text(resolve(assignment.spec.args["value"], values, SETTINGS.limits))[:40]
    except InvalidInput as error:
        raise failing("invalid_arguments", str(error), unspent=[0]) from None


def _call_model(attempt, index):
    world = attempt.world
    yield from attempt.permit(index, Usage(tokens=_MOST_TOKENS, model_calls=1))
    used = Usage(tokens=world.rng.randint(1, _MOST_TOKENS), model_calls=1)
    world.witness.asked_model(attempt.assignment, index, used)
    yield from attempt.take_time()
    yield from attempt.record(Step(index=index, kind="model", name="model", usage=world.rng.choice([used, None])))


def _conclude(world, assignment, receipts):
    rng = world.rng
    if assignment.kind in ("agent", "plan") and world.strikes("outage", 0.06):
        outage = Outage(model="m", patience_seconds=rng.choice([1, 20]))
        return Report(outcome="failed", failure=Failure(code="model_error", message="", fault="passing", outage=outage))
    if world.strikes("failure", 0.15):
        fault = rng.choice(["passing", "execution", "execution", "plan", "plan", "final"])
        raise failing("blocked", rng.choice("xy"), fault)
    if assignment.kind in ("agent", "plan") and world.strikes("question", 0.06):
        return Report(outcome="asked", question="Which?")
    if assignment.planning is not None:
        return _plan(world, assignment.planning)
    if assignment.kind == "review":
        verdict = {"passed": not world.strikes("failed review", 0.3), "feedback": rng.choice("xy")}
        return Report(outcome="succeeded", output=Value(inline=verdict))
    report = Report(outcome="succeeded", output=Value(inline=random_output(rng, assignment.token, receipts)))
    if assignment.kind == "agent" and world.strikes("finding", 0.1):
        report.finding = "The plan cannot work."
    if assignment.kind in ("agent", "tool") and rng.random() < 0.3:
        content = assignment.token.encode()
        path = "shared" if world.strikes("shared file", 0.3) else assignment.token
        report.layer = {path: Entry(world.blobs.put(content), len(content))}
    return report


def _plan(world, planning):
    if planning.look is not None and not world.strikes("another stage", 0.4):
        return Report(outcome="succeeded", caveats=world.rng.choice([[], ["A doubt."]]))
    plan = models_plan(world.rng, world.tools, planning.plan, 2 if planning.nested else 4)
    return Report(outcome="succeeded", proposal=Proposal(plan=plan, revision=planning.revision, by_model=True))
