"""Tool calls and undos, as `tools/calls.py`, `tools/invocation.py` and `tools/undo.py` make them."""

from contextlib import suppress
from functools import partial

from goalgraph_orchestrator.coordinator.commands import Change
from goalgraph_orchestrator.engine.ledger.callbacks import Address, call_back
from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.outcome import Value
from goalgraph_shared.contracts.protocol import StillRunning, ToolCall, callback_token
from goalgraph_shared.contracts.work import Deferral, Report, Step
from goalgraph_shared.jsondata import digest
from tests.engine.simulation.attempt import Over, failing
from tests.engine.simulation.outside import Call
from tests.engine.simulation.plans import CAN_RECONCILE, CAN_UNDO, EFFECTS, LEASE_SECONDS, NEEDS_APPROVAL

_ONE_CALL = Usage(tool_calls=1)
_GATEWAY_ERROR = "504 from the gateway"


def call_tool(attempt, index, tool, value, occurrence, chosen_at):
    """Gives the call's step. `chosen_at` is the index of the model's reply that holds the call, if a model chose it."""
    assignment = attempt.assignment
    world = attempt.world
    call = _describe_for_ledger(tool, {"value": value}, occurrence)
    step = Step(index=index, kind="tool", name=tool, args=call.args, usage=_ONE_CALL, definition=call.definition)
    world.auditor.wanted(assignment, _outside_call(attempt, step))
    if assignment.prepaid and call.effect == "read":
        world.witness.spent(assignment, _ONE_CALL)
        yield from attempt.take_time()
        attempt.unsent.append(step)
        return step
    while True:
        reply = yield from attempt.permit(index, _ONE_CALL, call)
        _take_permit(step, call, reply)
        if reply.status != "reconcile":
            break
        if (yield from _reconcile(attempt, step, call)):
            break
    if reply.status == "declined":
        step.error = "refused"
        step.refused = True
        step.usage = Usage()
    elif reply.status == "recorded":
        step.result = reply.step.result
        step.error = reply.step.error
        step.usage = Usage()
    elif reply.status == "ok":
        if chosen_at is not None and call.effect != "read":
            world.witness.check_directions(assignment, chosen_at)
        yield from _invoke(attempt, step, reply.key or call.key(assignment.goal_id, assignment.task_id))
    yield from attempt.record(step)
    return step


def undo(attempt):
    assignment = attempt.assignment
    world = attempt.world
    index = len(assignment.journal)
    call = _describe_for_ledger(assignment.spec.tool, None)
    step = Step(index=index, kind="tool", name=call.tool, args=assignment.undo.args, usage=Usage())
    while True:
        reply = yield from attempt.permit(index, Usage(), call)
        step.effect = reply.key
        step.sending = reply.sending
        if reply.status != "reconcile":
            break
        if (yield from _reconcile(attempt, step, call)):
            yield from attempt.record(step)
            return Report(outcome="handed_back")
    if reply.step is None:
        return Report(outcome="succeeded", output=Value())
    made = world.outside.by_receipt(reply.step.result.inline)
    assert made.call == _outside_call(attempt, step), f"the undo of {made.call} was given {step.args.inline}"
    step.undoes = True
    _maybe_die(attempt, "death before an undo", 0.04)
    order = _place(attempt, step, digest([assignment.undo.key, "undo"]), _working_seconds(world), undoes=made)
    yield from _await_reply(attempt, step, order)
    yield from attempt.record(step)
    if step.error is not None:
        raise failing("tool_error", step.error, "passing")
    return Report(outcome="succeeded", output=Value())


def _describe_for_ledger(tool, args, occurrence=0):
    return ToolCall(
        tool=tool,
        args=Value(inline=args),
        args_digest=digest(args),
        occurrence=occurrence,
        effect=EFFECTS[tool],
        approval=tool == NEEDS_APPROVAL,
        definition="1",
        reconcile="possible" if tool in CAN_RECONCILE else None,
        has_undo=tool in CAN_UNDO,
    )


def _outside_call(attempt, step):
    return Call(attempt.assignment.context["customer"], step.name, step.args.inline["value"])


def _take_permit(step, call, reply):
    step.effect = reply.key
    step.sending = reply.sending
    step.amended = reply.arguments is not None
    step.args = Value(inline=reply.arguments) if step.amended else call.args


def _reconcile(attempt, step, call):
    """Returns True if the call took effect. The tool sees the world as it is, and its answer takes time to come."""
    if attempt.world.strikes("reconcile raised", 0.1):
        call.reconcile = None
        return False
    found = attempt.world.outside.look_up(step.effect)
    attempt.world.counts["reconciled"] += 1
    yield from attempt.take_time()
    if found is None:
        call.reconcile = "absent"
        call.reconciled = step.effect
        return False
    step.result = Value(inline=found.receipt)
    return True


def _invoke(attempt, step, key):
    world = attempt.world
    if world.strikes("passing fault", 0.08):
        raise failing("tool_error", "later", "passing", unspent=[step.index])
    _maybe_die(attempt, "death before a call", 0.02)
    world.witness.spent(attempt.assignment, _ONE_CALL)
    if world.strikes("deferred call", 0.25):
        yield from _defer(attempt, step, key)
    order = _place(attempt, step, key, _working_seconds(world))
    yield from _await_reply(attempt, step, order)
    if step.crashed and _is_safe_to_retry(attempt.assignment, step.name):
        raise failing("tool_error", step.error, "passing")


def _is_safe_to_retry(assignment, tool):
    if EFFECTS[tool] == "irreversible":
        return tool in CAN_RECONCILE
    return bool(assignment.spec.retries)


def _working_seconds(world):
    if world.strikes("slow call", 0.25):
        return world.rng.uniform(0.5, 3) * LEASE_SECONDS
    return world.rng.choice([0, 0.05, 0.3, 1, 1, 4])


def _place(attempt, step, key, seconds, undoes=None):
    world = attempt.world
    if undoes is None:
        is_refused = world.strikes("refused call", 0.12)
    else:
        is_refused = world.strikes("refused undo", 0.4)
    call = _outside_call(attempt, step)
    at = attempt.permitted_at
    order = world.outside.place(call, key, seconds=seconds, permitted_at=at, is_refused=is_refused, undoes=undoes)
    world.auditor.placed(attempt.assignment, order, at)
    return order


def _maybe_die(attempt, fault, chance):
    if attempt.world.strikes(fault, chance):
        attempt.world.kill(attempt.worker)
        raise Over


def _await_reply(attempt, step, order):
    world = attempt.world
    _maybe_die(attempt, "death after a call", 0.1)
    if world.strikes("gateway error", 0.15):
        # The order goes on behind the gateway, and may take effect before the error or after it.
        yield from attempt.take_time()
        _crash(step)
        return
    if world.strikes("timeout", 0.12):
        world.clock.start(_report_late_call(attempt, step, order))
        yield from attempt.take_time()
        raise failing("timeout", "too slow", world.rng.choice(["passing", "plan"]))
    attempt.awaited = order
    yield from _wait_for(attempt, step, order, is_left_behind=False)
    attempt.awaited = None


def _wait_for(attempt, step, order, *, is_left_behind):
    clock = attempt.world.clock
    while order.state == "under way":
        if step.effect is not None and (is_left_behind or attempt.is_revoked):
            sent_at = clock.now
            token = attempt.assignment.token
            yield from attempt.tell(
                StillRunning(op="still_running", token=token, key=step.effect, seconds=LEASE_SECONDS)
            )
            order.vouch_for(clock.now, sent_at + LEASE_SECONDS)
            attempt.world.counts["still running"] += 1
        yield from attempt.worker.work(min(LEASE_SECONDS / 3, max(0.01, order.due_at - clock.now)))
    if order.state == "dropped":
        _crash(step)
    elif order.state == "refused":
        step.error = "declined by the service"
    else:
        step.result = Value(inline=order.receipt)


def _crash(step):
    step.error = _GATEWAY_ERROR
    step.crashed = True


def _report_late_call(attempt, step, order):
    """A thread cannot be stopped, so the ledger is told that the call still runs, and then how it ended."""
    with suppress(Over):
        yield from attempt.worker.work(4)
        yield from _wait_for(attempt, step, order, is_left_behind=True)
        if step.effect is not None:
            yield from attempt.record(step)


def _defer(attempt, step, key):
    world = attempt.world
    timeout_seconds = world.rng.choice([1, 2.5]) * LEASE_SECONDS
    order = _place(attempt, step, key, world.rng.choice([0, 0.2, 0.6, 0.95]) * timeout_seconds)
    world.clock.start(_call_back(world, attempt.assignment, step, order))
    _maybe_die(attempt, "death after a call", 0.1)
    yield from attempt.take_time()
    attempt.deferred = order
    raise Over(Report(outcome="deferred", deferral=Deferral(key=key, step=step, timeout_seconds=timeout_seconds)))


def _call_back(world, assignment, step, order):
    """The service says truly what came of the order, but early, late, twice or never."""
    secret = assignment.callback_secret
    address = Address.parse(
        callback_token(secret, assignment.goal_id, assignment.task_id, order.reference, step.sending)
    )
    yield order.due_at - world.clock.now + 0.001
    if order.state in ("refused", "dropped"):
        world.counts["error callback"] += 1
        transition = partial(call_back, address=address, result=None, error="it did not work")
    else:
        transition = partial(call_back, address=address, result=Value(inline=order.receipt), error=None)
    for _ in range(world.rng.choice([0, 1, 1, 2, 3])):
        yield world.rng.choice([0, 0, 2, 6, 15])
        yield partial(world.send, Change(assignment.goal_id, transition))
