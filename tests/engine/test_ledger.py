"""The ledger's one rule and undoing, with a worker that the test plays one message at a time."""

from dataclasses import replace

import pytest

from goalgraph_orchestrator.engine import starting
from goalgraph_orchestrator.engine.cancellation import cancel
from goalgraph_orchestrator.engine.goals import RefreshStart, lend_ledger
from goalgraph_orchestrator.engine.ledger.callbacks import Address, call_back
from goalgraph_orchestrator.engine.messages import receive
from goalgraph_orchestrator.engine.preparations import EarlierWork, Prepared, Reuse
from goalgraph_orchestrator.engine.records import Refresh
from goalgraph_orchestrator.engine.reruns import retry, roll_back
from goalgraph_orchestrator.engine.signals import send_signal
from goalgraph_orchestrator.engine.steering import steer
from goalgraph_orchestrator.errors import Conflict
from goalgraph_orchestrator.store.snapshots import check_state
from goalgraph_shared.contracts.outcome import Failure, Value
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.protocol import Record, StillRunning, callback_token
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.contracts.work import Deferral, Proposal, Step
from tests.engine.driver import begin, claim, expire, new_goal, payment, task
from tests.engine.simulation.plans import LEASE_SECONDS, SETTINGS, TOOLS

BROKEN = Failure(code="tool_error", message="broken")
PASSING = Failure(code="tool_error", message="the hotel is away", fault="passing")


class Desk:
    """A worker whose outside world is the list `made`."""

    def __init__(self, driver):
        self.driver, self.made, self.undone = driver, [], []
        tools = {role: {each.name: each for each in infos} for role, infos in TOOLS.items()}
        driver.catalogue = Catalogue(SETTINGS.roles, tools)

    def submit(self, *tasks, **brief):
        self.goal = self.driver.do(new_goal(*tasks, **brief))

    def plan(self, *tasks):
        """The planner's next proposal."""
        self.driver.sweep(1)
        planning = self.driver.do(claim("planner"))
        plan = Plan.parse({"tasks": list(tasks), "result": f"${{{tasks[-1]['id']}}}"})
        self.driver.complete(planning, proposal=Proposal(plan=plan, revision=planning.planning.revision, by_model=True))

    def submit_to_planner(self, *tasks, **brief):
        self.goal = self.driver.do(replace(new_goal(task("unused"), goal="Do it.", verify=False, **brief), plan=None))
        self.plan(*tasks)

    def claim(self):
        return self.driver.do(claim())

    def ask(self, held, args, **fields):
        return self.driver.do(begin(held, "pay", args, **fields))

    def send(self, message):
        return self.driver.change(self.goal, receive, message)

    def record(self, held, permit, index=0, **fields):
        fields = fields or {"result": Value(inline="receipt")}
        step = Step(index=index, kind="tool", name="pay", effect=permit.key, sending=permit.sending, **fields)
        self.send(Record(op="record", token=held.token, steps=[step]))

    def think(self, held, index):
        self.send(Record(op="record", token=held.token, steps=[Step(index=index, kind="model", name="m")]))

    def call(self, held, args, index=0, **fields):
        permit = self.ask(held, args, index=index, **fields)
        if permit.status == "ok":
            self.made.append(args)
        if permit.status in ("ok", "recorded"):
            self.record(held, permit, index)
        return permit

    def run(self, args, **fields):
        """One tool task, from its claim to its end or its pause."""
        held = self.claim()
        permit = self.call(held, args, **fields)
        self.driver.complete(held)
        return permit

    def run_all(self, **fields):
        """Each task pays its item, until none is ready."""
        for _ in range(3):
            while held := self.claim():
                self.call(held, held.item.inline, **fields)
                self.driver.complete(held)
            self.driver.sweep(1)

    def fail_next(self, failure=BROKEN):
        self.driver.complete(self.claim(), outcome="failed", failure=failure)

    def undo(self, **outcome):
        held = self.claim()
        permit = self.ask(held, "")
        self.record(held, permit, undoes=True, **outcome)
        if outcome:
            self.driver.complete(held, outcome="failed", failure=PASSING)
            self.driver.sweep(5)
        else:
            self.undone.append(held.undo.args.inline)
            self.driver.complete(held)

    def defer(self, held, permit, seconds=1_000):
        step = Step(index=0, kind="tool", name="pay")
        self.driver.complete(
            held, outcome="deferred", deferral=Deferral(key=permit.key, step=step, timeout_seconds=seconds)
        )
        return Address.parse(callback_token(held.callback_secret, self.goal, held.task_id, permit.key, permit.sending))

    def do(self, transition, *arguments, **options):
        return self.driver.change(self.goal, transition, *arguments, **options)

    def cancel_and_retry(self):
        self.do(cancel, "person")
        self.do(retry, "person")

    @property
    def stored(self):
        return self.driver.stored(self.goal).goal

    @property
    def effects(self):
        return sorted((each.args.inline, each.state) for each in self.driver.stored(self.goal).rows.effects.values())

    @property
    def requests(self):
        return self.driver.open_requests(self.goal)


@pytest.fixture
def desk(sqlite_driver):
    return Desk(sqlite_driver)


@pytest.mark.parametrize("unattended", [False, True])
def test_a_list_that_shifts_pays_only_whom_it_adds(desk, unattended):
    desk.submit(task("list"), payment("each", "${item}", for_each="${list}"), unattended=unattended)
    desk.driver.complete(desk.claim(), ["ada", "bob"])
    desk.run_all()
    desk.do(roll_back, "list", "person", output=Value(inline=["abe", "ada", "bob"]))
    desk.run_all()
    assert (desk.made, desk.stored.state) == (["ada", "bob", "abe"], "succeeded")


def test_another_branch_that_calls_the_same_tool_needs_a_person(desk):
    desk.submit(task("a"), payment("full", when="a", needs=["a"]), payment("half", when="!a", needs=["a"]))
    desk.driver.complete(desk.claim(), True)
    desk.run("4200")
    desk.do(roll_back, "a", "person", output=Value(inline=False))
    assert desk.run("2100").status == "paused"
    [request] = desk.requests
    assert (desk.made, request.detail["earlier"]) == (["4200"], ["full: pay(4200): done"])


def test_a_persons_plan_that_states_a_call_twice_means_it_twice(desk):
    desk.submit(payment("a"), payment("b"))
    desk.run("5")
    desk.run("5")
    assert desk.made == ["5", "5"]


def test_a_persons_plan_that_states_a_call_once_does_not_repeat_an_agents_unasked(desk):
    desk.submit(task("a"), payment("b", needs=["a"]))
    desk.run("5")
    assert desk.run("5").status == "paused"
    assert "already made this very call" in desk.requests[0].message


def test_a_model_that_adds_a_finished_call_again_needs_a_person(desk):
    desk.submit_to_planner(payment("a"), task("b", needs=["a"]))
    desk.run("5")
    desk.fail_next()
    desk.plan(payment("a"), payment("again"))
    assert (desk.run("5").status, desk.made) == ("paused", ["5"])
    desk.driver.decide(desk.goal)
    desk.run("5")
    assert (desk.made, desk.stored.state) == (["5", "5"], "succeeded")


def test_a_call_under_a_new_id_takes_over_that_of_dropped_work(desk):
    desk.submit_to_planner(payment("a"), task("b", needs=["a"]))
    first = desk.run("5")
    desk.fail_next()
    desk.plan(payment("renamed"))
    second = desk.run("5")
    assert (second.status, second.key, desk.made, desk.stored.state) == ("recorded", first.key, ["5"], "succeeded")


def test_two_tasks_of_a_model_with_one_call_wait_for_each_other_and_an_approval_covers_only_what_it_showed(desk):
    desk.submit_to_planner(payment("a"), payment("b"))
    for held in (desk.claim(), desk.claim()):
        desk.ask(held, "5", approval=True)
    for request in desk.requests:
        desk.driver.decide_on(request)
    first, second = desk.claim(), desk.claim()
    permit = desk.ask(first, "5", approval=True)
    assert (desk.ask(second, "5", approval=True).status, desk.requests) == ("paused", [])
    desk.record(first, permit)
    assert desk.ask(desk.claim(), "5", approval=True).status == "paused"
    assert "already made this very call" in desk.requests[0].message


def test_an_agent_is_told_of_a_doubled_call_and_only_then_is_a_person_asked(desk):
    desk.submit(task("a"))
    held = desk.claim()
    desk.think(held, 0)
    replies = [desk.call(held, "5", index=index + 1, occurrence=min(index, 1)) for index in range(3)]
    assert [each.status for each in replies] == ["ok", "declined", "declined"]
    assert "receipt" in replies[1].note
    desk.think(held, 4)
    assert (desk.call(held, "5", index=5, occurrence=1).status, desk.made) == ("paused", ["5"])


def test_a_rejected_call_is_told_to_its_agent_stays_refused_and_becomes_a_caveat(desk):
    desk.submit(task("a"))
    desk.ask(desk.claim(), "5", approval=True)
    desk.driver.decide(desk.goal, "rejected", note="too much")
    held = desk.claim()
    assert "too much" in desk.ask(held, "5", approval=True).note
    assert desk.ask(held, "5", index=1, occurrence=1, approval=True).status == "declined"
    desk.driver.complete(held)
    assert desk.stored.summary.caveats == ["The call pay(5) was rejected by person: too much"]


def test_a_call_that_still_runs_is_not_reconciled(desk):
    desk.submit(payment("a"))
    stale = desk.claim()
    permit = desk.ask(stale, "5", reconcile="possible")
    desk.cancel_and_retry()
    assert desk.ask(desk.claim(), "5", reconcile="possible").status == "paused"
    for _ in range(4):
        desk.send(StillRunning(op="still_running", token=stale.token, key=permit.key, seconds=LEASE_SECONDS))
        desk.driver.sweep(LEASE_SECONDS / 2)
        assert desk.claim() is None
    desk.record(stale, permit)
    assert desk.run("5", reconcile="possible").status == "recorded"


def test_a_call_that_hangs_goes_to_a_person_and_never_to_reconcile(desk):
    desk.submit(payment("a", timeout_seconds=5))
    stale = desk.claim()
    permit = desk.ask(stale, "5", reconcile="possible")
    desk.cancel_and_retry()
    desk.send(StillRunning(op="still_running", token=stale.token, key=permit.key, seconds=1_000))
    desk.driver.sweep(LEASE_SECONDS + 5)
    desk.ask(desk.claim(), "5", reconcile="possible")
    assert "is still running" in desk.requests[0].message


def test_a_call_that_awaits_its_callback_is_reconciled_only_after_its_timeout(desk):
    desk.submit(payment("a"))
    held = desk.claim()
    desk.defer(held, desk.ask(held, "5", reconcile="possible"))
    desk.cancel_and_retry()
    desk.ask(desk.claim(), "5", reconcile="possible")
    desk.driver.sweep(999)
    assert desk.claim() is None
    desk.driver.sweep(1)
    assert desk.ask(desk.claim(), "5", reconcile="possible").status == "reconcile"


def test_an_unexpected_error_leaves_the_call_unknown_and_a_retry_asks(desk):
    desk.submit(payment("a"))
    held = desk.claim()
    desk.record(held, desk.ask(held, "5"), error="TimeoutError: 504", crashed=True)
    desk.driver.complete(held, outcome="failed", failure=BROKEN)
    assert desk.effects == [("5", "unknown")]
    desk.do(retry, "person")
    assert (desk.run("5").status, desk.requests[0].kind) == ("paused", "effect")
    assert "504" in desk.requests[0].message


def test_a_person_is_asked_about_the_arguments_that_were_sent(desk):
    desk.submit(payment("a"))
    desk.ask(desk.claim(), "4200", approval=True)
    desk.driver.decide(desk.goal, arguments={"value": 2100})
    held = desk.claim()
    desk.ask(held, "4200", approval=True)
    desk.driver.do(expire(held))
    desk.ask(desk.claim(), "4200", approval=True)
    assert desk.requests[0].args.inline == {"value": 2100}


def test_an_error_callback_that_comes_again_does_not_end_the_next_sending(desk):
    desk.submit(payment("a"))
    held = desk.claim()
    first = desk.defer(held, desk.ask(held, "5"))
    desk.do(call_back, first, None, "declined")
    desk.fail_next()
    desk.do(retry, "person")
    held = desk.claim()
    second = desk.defer(held, desk.ask(held, "5"))
    desk.do(call_back, first, None, "declined")
    assert (desk.effects, first.token != second.token) == ([("5", "open")], True)
    desk.do(call_back, second, Value(inline="paid"), None)
    assert desk.ask(desk.claim(), "5").step.result.inline == "paid"


def test_an_agent_that_was_steered_while_it_awaited_a_callback_starts_a_new_round(desk):
    desk.submit_to_planner(task("a"))
    held = desk.claim()
    desk.think(held, 0)
    address = desk.defer(held, desk.ask(held, "5", index=1))
    desk.do(steer, "Do not pay.", "person")
    desk.plan(task("a"))
    desk.do(call_back, address, Value(inline="rendered"), None)
    again = desk.claim()
    assert (again.round, again.journal, again.effects) == (2, [], ["pay(5) gave rendered"])


def test_a_signal_that_answered_work_which_is_done_anew_answers_nothing_more(desk):
    desk.submit(task("a"), {"id": "consent", "wait": {"signal": "ok"}, "needs": ["a"]})
    desk.driver.complete(desk.claim())
    desk.do(send_signal, "ok", None, "person")
    desk.do(roll_back, "a", "person")
    desk.driver.complete(desk.claim())
    assert desk.driver.states(desk.goal)["consent"] == "delayed"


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


@pytest.mark.parametrize("is_reused_first", [True, False])
def test_in_a_refresh_one_call_does_not_serve_both_a_reused_task_and_another(desk, is_reused_first):
    desk.submit(payment("a"), payment("b"))
    held = desk.claim()
    permit = desk.call(held, "5")
    desk.driver.complete(held)
    desk.do(cancel, "person")
    earlier = desk.driver.stored(desk.goal).rows
    inherited = replace(earlier.effects[permit.key], is_abandoned=True, place="")
    start = RefreshStart(Refresh(desk.goal, False), [inherited], [], {})
    desk.goal = desk.driver.do(replace(new_goal(payment("a"), payment("b")), refresh_start=start))
    steps = [Step(index=0, kind="tool", name="pay", effect=permit.key)]
    reuse = Reuse(None, EarlierWork(earlier.tasks[held.task_id], None, steps, []))

    def start_task(name, reuse=None):
        desk.do(lambda graph: starting.start(graph, graph.tasks[name], Prepared(reuse=reuse)))

    if is_reused_first:
        start_task("a", reuse)
        start_task("b")
    else:
        start_task("b")
        assert desk.run("5").status == "recorded"
        start_task("a", reuse)
    assert desk.run("5").status != "recorded"
