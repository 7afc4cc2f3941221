"""What really happened, kept apart from the coordinator's own account, and the promises that follow from it."""

from collections import Counter, defaultdict
from itertools import combinations, product

from goalgraph_orchestrator.engine.records import goal_of
from goalgraph_orchestrator.store.snapshots import check_state, goal_versions, snapshot
from goalgraph_shared.contracts.budget import Usage
from tests.engine.simulation.plans import LIMITED


class Witness:
    def __init__(self, database):
        self._database, self._checked = database, {}
        self._steered, self._steered_at = {}, {}
        self._happened, self._approved, self._inputs = set(), set(), {}
        self._recorded, self._spent, self._first_round = defaultdict(set), defaultdict(Usage), {}

    def has_happened(self, key):
        return key in self._happened

    def approved(self, request):
        self._approved.add((goal_of(request.id), request.detail["tool"], request.detail["digests"][0]))

    def assigned(self, assignment):
        recorded = self._recorded[assignment.goal_id, assignment.task_id, assignment.round]
        assert recorded <= {step.index for step in assignment.journal}, "a recorded call would be repeated"
        self._inputs[assignment.token] = {name: each.value for name, each in assignment.inputs.items()}

    def recorded(self, assignment, step):
        self._recorded[assignment.goal_id, assignment.task_id, assignment.round].add(step.index)

    def spent(self, assignment, usage):
        self._spent[assignment.goal_id] = self._spent[assignment.goal_id].plus(usage)

    def called(self, assignment, call, key):
        self.spent(assignment, Usage(tool_calls=1))
        if call.effect != "irreversible":
            return
        assert key not in self._happened, f"{assignment.task_id} repeated an irreversible call of {call.tool}"
        self._happened.add(key)
        first_round = self._first_round.setdefault(
            (assignment.goal_id, assignment.task_id, call.tool), assignment.round
        )
        if call.approval or first_round < assignment.round:
            is_approved = (assignment.goal_id, call.tool, call.args_digest) in self._approved
            assert is_approved, f"{assignment.task_id} called {call.tool} without approval"

    def committed(self, graph, rows):
        """From the events, and not from the engine's own flag."""
        is_steered = self._steered.get(graph.goal.id) == graph.goal.version - 1
        opened = [each for each in rows.effects.values() if each.state == "open" and each.callback_round is None]
        types = {each.type for each in rows.events}
        if is_steered and "plan.revised" not in types:
            assert all(each.created_at <= self._steered_at[graph.goal.id] for each in opened), (
                "a call began between a direction and its revision"
            )
        if "goal.steered" in types:
            self._steered_at[graph.goal.id] = graph.now
        for event in rows.events:
            is_steered = event.type == "goal.steered" or (is_steered and event.type != "plan.revised")
        self._steered[graph.goal.id] = graph.goal.version if is_steered else None

    def check_state(self):
        problems = check_state(self._database, self._checked)
        assert not problems, "\n".join(problems)

    def check_endings(self, submissions):
        self.check_state()
        goals = [snapshot(self._database, goal_id) for goal_id in goal_versions(self._database)]
        assert len(goals) == submissions, f"{submissions} submissions made {len(goals)} goals"
        for each in goals:
            self._check_spending(each.goal)
            self._check_results(each.rows)
            _check_signals(each.rows)
            listed = {key for key, effect in each.rows.effects.items() if effect.state != "absent"}
            self._happened -= listed
        assert not self._happened, "an irreversible call is missing from its goal's effects"
        _require_one_goal_at_a_time([each for each in goals if each.goal.concurrency_key])
        attempts = [(each.rows.tasks[one.task], one) for each in goals for one in each.rows.attempts.values()]
        _require_one_at_a_time(one for task, one in attempts if task.spec.role == LIMITED and one.round == task.round)
        for worker in {one.worker for _, one in attempts}:
            _require_one_at_a_time(one for _, one in attempts if one.worker == worker and one.is_suspect)
        return Counter(event.type for each in goals for event in each.rows.events)

    def _check_spending(self, goal):
        for name in ("tokens", "model_calls", "tool_calls"):
            spent, charged = getattr(self._spent[goal.id], name), getattr(goal.usage, name)
            assert spent <= charged <= goal.budget[name], f"{name}: spent {spent}, charged {charged}, of {goal.budget}"

    def _check_results(self, rows):
        """An output names the attempt that made it, so a stale result, or one made from stale inputs, shows."""
        for task in rows.tasks.values():
            if task.state == "succeeded" and task.kind in ("tool", "agent") and not task.work.corrected_by:
                attempt = rows.attempts[task.work.output.inline[0]]
                assert (attempt.outcome, attempt.round) == ("succeeded", task.round), f"{task.id} has a stale result"
                for need in map(rows.tasks.get, task.needs):
                    given = self._inputs[attempt.token][need.spec.id]
                    assert given.inline == (need.work.output and need.work.output.inline), (
                        f"{task.id} had a stale {need.id}"
                    )


def _check_signals(rows):
    """Each signal's payload is its idempotency key."""
    sent = [each.payload for each in rows.signals.values()]
    outputs = [
        task.work.output.inline
        for task in rows.tasks.values()
        if task.kind == "wait" and task.state == "succeeded" and not task.work.corrected_by
    ]
    taken = [each["payload"] for each in outputs if each.get("received")]
    assert len(set(sent)) == len(sent), "one key made two signals"
    assert len(set(taken)) == len(taken), "two waits took one signal"


def _require_one_goal_at_a_time(goals):
    for first, second in combinations(goals, 2):
        for one, other in product(first.rows.attempts.values(), second.rows.attempts.values()):
            assert one.ended_at <= other.started_at or other.ended_at <= one.started_at, "two goals shared a key"


def _require_one_at_a_time(attempts):
    free_at = 0.0
    for attempt in sorted(attempts, key=lambda each: (each.started_at, each.ended_at)):
        assert attempt.started_at >= free_at, f"{attempt.task} ran beside another task where only one may"
        free_at = attempt.ended_at
