"""Undoing, as the coordinator sees it."""

import pytest

from goalgraph_orchestrator.engine.cancellation import cancel
from goalgraph_orchestrator.engine.goals import lend_ledger
from goalgraph_orchestrator.engine.ledger.callbacks import Address, call_back
from goalgraph_orchestrator.engine.reruns import retry, roll_back
from goalgraph_orchestrator.engine.steering import steer
from goalgraph_orchestrator.errors import Conflict
from goalgraph_orchestrator.store.snapshots import check_state
from goalgraph_shared.contracts.outcome import Failure, Value
from goalgraph_shared.contracts.protocol import callback_token
from tests.engine.desk import PASSING
from tests.engine.driver import begin, expire, payment, task
from tests.engine.simulation.plans import LEASE_SECONDS


def book_two_and_fail(desk, **brief):
    desk.submit(payment("a"), payment("b", needs=["a"]), task("c", needs=["b"]), **brief)
    keys = [desk.run(name, has_undo=True).key for name in ("room", "car")]
    desk.fail_next()
    return keys


def test_a_failed_goal_undoes_latest_first_and_a_retry_makes_new_calls(desk):
    keys = book_two_and_fail(desk, budget={"tool_calls": 4})
    assert (desk.stored.state, desk.stored.reason.code) == ("running", "undoing")
    desk.undo()
    desk.undo()
    assert (desk.undone, desk.stored.state, desk.stored.reason.code) == (["car", "room"], "failed", "tool_error")
    desk.do(retry, "person")
    assert {desk.run(name, has_undo=True).key for name in ("room", "car")}.isdisjoint(keys)
    desk.driver.complete(desk.claim())
    assert desk.effects == [("car", "done"), ("car", "undone"), ("room", "done"), ("room", "undone")]
    assert desk.stored.state == "succeeded"


def test_effects_can_be_left_standing(desk):
    book_two_and_fail(desk, undo=False)
    assert (desk.stored.state, desk.effects) == ("failed", [("car", "done"), ("room", "done")])


def test_undoing_stops_only_for_a_cancellation_that_keeps_the_effects(desk):
    book_two_and_fail(desk)
    desk.undo()
    desk.do(cancel, "person")
    for refused in (lambda: desk.do(retry, "person"), lambda: desk.do(roll_back, "a", "person")):
        with pytest.raises(Conflict):
            refused()
    desk.do(cancel, "person", keep_effects=True)
    assert (desk.stored.state, desk.effects) == ("failed", [("car", "undone"), ("room", "done")])


def test_a_goal_that_succeeds_undoes_only_what_nothing_took_over(desk):
    desk.submit(task("list"), payment("each", "${item}", for_each="${list}"))
    desk.driver.complete(desk.claim(), ["ada", "bob"])
    desk.run_all(has_undo=True)
    desk.do(roll_back, "list", "person", output=Value(inline=["bob"]))
    desk.run("bob", has_undo=True)
    desk.undo()
    assert (desk.stored.state, desk.effects) == ("succeeded", [("ada", "undone"), ("bob", "done")])


def test_a_correction_undoes_nothing_even_if_it_does_not_call_again(desk):
    desk.submit(task("a"))
    held = desk.claim()
    desk.call(held, "room", has_undo=True)
    desk.driver.complete(held, outcome="failed", failure=Failure(code="check_failed", message="", fault="execution"))
    desk.driver.complete(desk.claim())
    assert (desk.stored.state, desk.effects) == ("succeeded", [("room", "done")])


@pytest.mark.parametrize(("choice", "state"), [("answered", "undone"), ("rejected", "done")])
def test_an_undo_that_keeps_failing_goes_to_a_person(desk, choice, state):
    book_two_and_fail(desk)
    for _ in range(4):
        desk.undo(error="the hotel is away")
    [request] = desk.requests
    assert (desk.stored.state, request.kind, request.args.inline) == ("waiting", "undo", "car")
    desk.driver.decide(desk.goal, choice, text="by phone")
    if choice == "answered":
        desk.driver.complete(desk.claim())
    desk.undo()
    assert (desk.stored.state, desk.effects) == ("failed", [("car", state), ("room", "undone")])
    assert any("pay(car) still stands" in each for each in desk.stored.warnings) == (state == "done")


def test_a_call_whose_undo_was_cut_off_is_not_relied_on_unasked(desk):
    book_two_and_fail(desk)
    desk.ask(desk.claim(), "")
    desk.do(cancel, "person", keep_effects=True)
    desk.do(retry, "person")
    assert desk.run("car", has_undo=True).status == "paused"
    assert "its undo was cut off" in desk.requests[0].message


def test_a_call_that_is_under_way_at_a_cancellation_is_undone_once_it_has_ended(desk):
    desk.submit(payment("a"))
    stale = desk.claim()
    permit = desk.ask(stale, "room", has_undo=True)
    desk.do(cancel, "person")
    assert desk.ask(desk.claim(), "").status == "paused"
    desk.record(stale, permit)
    desk.undo()
    assert (desk.stored.state, desk.undone) == ("cancelled", ["room"])


def test_a_goal_that_was_steered_may_wait_for_a_call_that_it_is_to_undo(desk):
    desk.submit(payment("a"), replan=True)
    desk.ask(desk.claim(), "room", has_undo=True)
    desk.do(steer, "Otherwise.", "person")
    desk.do(cancel, "person")
    assert desk.ask(desk.claim(), "").status == "paused"
    assert check_state(desk.driver.database) == []


def test_a_goal_that_was_refreshed_undoes_nothing_and_asks_before_a_new_call(desk):
    desk.submit(payment("a"), task("b", needs=["a"]), payment("c", tool="post", needs=["b"]), undo=True)
    desk.run("room", has_undo=True)
    desk.do(cancel, "person", keep_effects=True)
    assert desk.do(lend_ledger, desk.stored.events) is None
    desk.do(retry, "person")
    desk.driver.complete(desk.claim())
    assert desk.driver.do(begin(desk.claim(), "post")).status == "paused"
    desk.do(cancel, "person")
    assert (desk.stored.state, desk.effects) == ("cancelled", [("room", "done")])


@pytest.mark.parametrize("first", [0, 1])
def test_calls_that_were_under_way_together_are_undone_in_the_reverse_order_of_their_permits(desk, first):
    desk.submit(payment("a"), payment("b"))
    held = [desk.claim(), desk.claim()]
    permits = [(each, desk.ask(each, each.task_id, has_undo=True)) for each in (held[first], held[1 - first])]
    for each, permit in permits:
        desk.record(each, permit)
    desk.do(cancel, "person")
    desk.undo()
    assert desk.undone == [held[1 - first].task_id]


def ask_for_seat(desk):
    """The tool is idempotent, and has an undo."""
    held = desk.claim()
    return held, desk.driver.do(begin(held, "seat", "12A", has_undo=True))


@pytest.mark.parametrize("is_called_back", [False, True])
def test_an_idempotent_call_whose_repeat_fails_may_still_stand_and_is_settled_for_its_undo(desk, is_called_back):
    desk.submit(payment("a", tool="seat"))
    lost, _ = ask_for_seat(desk)
    desk.driver.do(expire(lost))
    held, permit = ask_for_seat(desk)
    if is_called_back:
        token = callback_token(held.callback_secret, desk.goal, "a", permit.key, permit.sending)
        desk.do(call_back, Address.parse(token), None, "busy")
        desk.defer(held, permit)
    else:
        desk.record(held, permit, error="busy")
    desk.do(cancel, "person")
    assert (desk.stored.state, desk.effects) == ("running", [("12A", "unknown")])


def test_an_idempotent_call_with_an_undo_is_not_sent_again_while_it_may_still_run(desk):
    """Otherwise the first sending could take effect after the second had been undone."""
    desk.submit(payment("a", tool="seat"))
    slow, permit = ask_for_seat(desk)
    desk.driver.complete(slow, outcome="failed", failure=PASSING)
    desk.driver.sweep(1)
    assert ask_for_seat(desk)[1].status == "paused"
    desk.driver.sweep(LEASE_SECONDS)
    _, again = ask_for_seat(desk)
    assert (again.status, again.key) == ("ok", permit.key)


def test_an_idempotent_call_whose_undo_was_cut_off_is_not_made_beside_itself(desk):
    desk.submit(payment("a", tool="seat"))
    desk.record(*ask_for_seat(desk))
    desk.do(cancel, "person")
    desk.ask(desk.claim(), "")
    desk.do(cancel, "person", keep_effects=True)
    desk.do(retry, "person")
    assert ask_for_seat(desk)[1].status == "paused"
    assert "its undo was cut off" in desk.requests[0].message
