"""The rule about effects, judged from the outside world and from what people said. It never reads the ledger.

The world never holds an effect twice without a request that a person approved, and never an undone one that a
succeeded goal relies on. A person's plan that states a call twice means it twice.
"""

from collections import Counter, defaultdict
from itertools import combinations
from typing import NamedTuple

from goalgraph_shared.contracts.work import describe_call
from tests.engine.simulation.outside import Call
from tests.engine.simulation.plans import CAN_UNDO, EFFECTS, NEEDS_APPROVAL, is_persons


class Wish(NamedTuple):
    """One round of a task has wanted a call."""

    goal_id: str
    task_id: str
    round: int


class Undoing(NamedTuple):
    token: str
    order: object


class Auditor:
    def __init__(self, world):
        self._world = world
        self._wishes = defaultdict(set)
        self._most_stated = Counter()
        self._amendments = defaultdict(set)
        self._approved_repeats = defaultdict(set)
        self._approved = set()
        self._goal_of = {}
        self._permitted_at = {}
        self._undo_keys = {}
        self._undoings = []
        self._may_keep_effects = set()

    def wanted(self, assignment, call):
        wishes = self._wishes[call]
        wishes.add(Wish(assignment.goal_id, assignment.task_id, assignment.round))
        if is_persons(assignment.spec) and len(wishes) > 1:
            tasks = self._world.peek(assignment.goal_id).rows.tasks.values()
            stating = [task for task in tasks if is_persons(task.spec) and self._states(assignment.goal_id, task, call)]
            self._most_stated[call] = max(self._most_stated[call], len(stating))

    def _states(self, goal_id, task, call):
        """The task wants the call in its present round, or holds its receipt from the goal that was refreshed."""
        if task.state == "dropped":
            return False
        if Wish(goal_id, task.id, task.round) in self._wishes[call]:
            return True
        return any(order.call == call for order in self._relied_on_by(task))

    def approved(self, customer, tool, request, amended):
        """An approval allows a repeat only if the request showed the person that it is one."""
        if amended is not None:
            self._amendments[Call(customer, tool, amended["value"])].add(request.id)
        elif request.kind == "tool_call" and _shows_repeat(request):
            self._approved_repeats[Call(customer, tool, request.args.inline["value"])].add(request.id)
        if request.kind == "tool_call":
            self._approved.add(Call(customer, tool, (amended or request.args.inline)["value"]))

    def let_effects_stand(self, goal_id):
        self._may_keep_effects.add(goal_id)

    def placed(self, assignment, order, permitted_at):
        if order.undoes is not None:
            key = self._undo_keys.setdefault(order.undoes, order.reference)
            assert key == order.reference, f"{order.call} was undone under two keys"
            self._undoings.append(Undoing(assignment.token, order.undoes))
            return
        self._goal_of[order] = assignment.goal_id
        self._permitted_at[order] = permitted_at
        assert order.call.tool != NEEDS_APPROVAL or order.call in self._approved, f"{order.call} was not approved"

    def took_effect(self, order):
        call = order.call
        if EFFECTS[call.tool] != "irreversible":
            return
        meant = max(1, self._most_stated[call] + len(self._amendments[call]))
        allowed = meant + len(self._approved_repeats[call])
        held = len(self._world.outside.standing(call))
        assert held <= allowed, (
            f"the world holds an effect twice: {call} stands {held} times, and people meant {allowed}"
        )

    def check_endings(self, goals):
        """Nothing is under way any more. A goal that was refreshed has left its effects to the refresh."""
        refreshed = {stored.goal.refresh.earlier for stored in goals if stored.goal.refresh is not None}
        for stored in goals:
            if stored.goal.id in refreshed:
                self.let_effects_stand(stored.goal.id)
            self.check_ending(stored)
            self._check_order_of_undoing(stored)

    def check_ending(self, stored):
        """The goal has ended, and a person looks at what it has left."""
        if stored.goal.state == "succeeded":
            self._check_reliance(stored)
        if stored.goal.id in self._may_keep_effects:
            return
        for order, goal_id in self._goal_of.items():
            if goal_id != stored.goal.id or order.state != "stands" or order.call.tool not in CAN_UNDO:
                continue
            if stored.goal.state == "succeeded" and self._is_still_wanted(stored, order.call):
                continue
            named = describe_call(order.call.tool, {"value": order.call.value})
            is_admitted = any(named in warning for warning in stored.goal.warnings)
            assert is_admitted, f"{order.call} was left standing by a {stored.goal.state} goal that does not say so"

    def _is_still_wanted(self, stored, call):
        """An agent's correction builds on its earlier rounds, so any of an agent's rounds counts."""
        asked_for = call._replace(value=call.value.removesuffix(" amended"))
        for wish in self._wishes[call] | self._wishes[asked_for]:
            task = stored.rows.tasks.get(wish.task_id)
            if wish.goal_id != stored.goal.id or task.state == "dropped":
                continue
            if task.kind == "agent" or task.round == wish.round:
                return True
        return False

    def _check_reliance(self, stored):
        holders = {}
        for task in stored.rows.tasks.values():
            for order in self._relied_on_by(task):
                assert order.state == "stands", f"{task.id} of a succeeded goal relies on the undone {order.call}"
                if is_persons(task.spec) and EFFECTS[order.call.tool] == "irreversible":
                    holder = holders.setdefault(order, task.id)
                    assert holder == task.id, f"{holder} and {task.id} each state {order.call}, which was made once"

    def _relied_on_by(self, task):
        if task.state != "succeeded" or task.kind not in ("tool", "agent"):
            return []
        return list(map(self._world.outside.by_receipt, task.work.output.inline["receipts"]))

    def _check_order_of_undoing(self, stored):
        """Between two retries, no call is undone after one that had been made before it was even asked for."""
        retried_at = [event.at for event in stored.rows.events if event.type == "goal.retried"]
        runs = defaultdict(list)
        for undoing in self._undoings:
            if attempt := stored.rows.attempts.get(undoing.token):
                retries = len([moment for moment in retried_at if moment <= attempt.started_at])
                runs[retries].append((attempt.started_at, undoing.order))
        for run in runs.values():
            in_order = [order for _, order in sorted(run, key=lambda entry: entry[0])]
            for first, second in combinations(in_order, 2):
                is_in_order = first is second or self._last_sent_at(first) >= self._permitted_at[second]
                assert is_in_order, f"{first.call} was undone before the later {second.call}"

    def _last_sent_at(self, order):
        """An idempotent call may have been sent again after it took effect, and then counts as made at that time."""
        if EFFECTS[order.call.tool] == "idempotent":
            return self._world.clock.now
        return order.placed_at


def _shows_repeat(request):
    named = describe_call(request.detail["tool"], request.args.inline)
    return any(named in earlier for earlier in request.detail.get("earlier", ()))
