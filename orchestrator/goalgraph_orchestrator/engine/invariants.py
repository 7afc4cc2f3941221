"""What must hold for every stored goal. It is worked out from the rows, and shares no index with the transitions."""

from collections import Counter
from collections.abc import Iterator

from goalgraph_orchestrator.engine.records import ROOT, GoalRecord, Rows
from goalgraph_orchestrator.engine.states import NEXT, OPEN, WORKING
from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.views import ENDED_GOAL_STATES, TaskState

_TASK_EVENTS: dict[str, TaskState] = {f"task.{state}": state for state in NEXT}
_GOAL_ENDINGS = {f"goal.{state}" for state in ENDED_GOAL_STATES}
_GOAL_GOES_ON = {"goal.planning", "goal.running", "goal.waiting"}


def check_goal(goal: GoalRecord, rows: Rows) -> list[str]:
    rules = (_events, _history, _attempts, _budget, _backlog, _ended if goal.state in ENDED_GOAL_STATES else _will_wake)
    return [f"{goal.id}: {problem}" for rule in rules for problem in rule(goal, rows)]


def _events(goal: GoalRecord, rows: Rows) -> Iterator[str]:
    if [event.id for event in rows.events] != list(range(1, goal.events + 1)):
        yield f"its {len(rows.events)} events are not numbered 1 to {goal.events} without gaps"
    has_ended = False
    for event in rows.events:
        if has_ended and (event.type in _TASK_EVENTS or event.type in _GOAL_ENDINGS | _GOAL_GOES_ON):
            yield f"event {event.id}, {event.type}, came after its end, and no one had reopened it"
            return
        if event.type.startswith("goal."):
            has_ended = event.type in _GOAL_ENDINGS
    if has_ended != (goal.state in ENDED_GOAL_STATES):
        yield f"it is {goal.state}, which its events do not say"


def _history(goal: GoalRecord, rows: Rows) -> Iterator[str]:
    """Replay the events: every move is legal, and nothing ran before its inputs."""
    states: dict[str, TaskState] = {}
    missing: dict[str, list[str]] = {}
    for event in rows.events:
        if (state := _TASK_EVENTS.get(event.type)) is None or (task := rows.tasks.get(event.task or "")) is None:
            continue
        if state not in NEXT[before := states.get(task.id, "pending")]:
            yield f"task {task.id} went from {before} to {state} in event {event.id}"
        states[task.id] = state
        if state in ("pending", "dropped"):
            missing.pop(task.id, None)  # A replan may have given it other inputs since.
        elif state == "running" and (early := [name for name in task.needs if states.get(name, "pending") in OPEN]):
            missing[task.id] = early
    for name, needs in missing.items():
        yield f"task {name} started before {', '.join(needs[:5])} had ended"
    for task in rows.tasks.values():
        if task.id != ROOT and task.state != states.get(task.id, "pending"):
            yield f"task {task.id} is {task.state}, but its last event says {states.get(task.id, 'pending')}"
        if task.state in ("ready", "running", "delayed") and not all(rows.tasks[each].is_done for each in task.needs):
            yield f"task {task.id} is {task.state} without its inputs"


def _attempts(goal: GoalRecord, rows: Rows) -> Iterator[str]:
    live = {token: attempt for token, attempt in rows.attempts.items() if attempt.outcome is None}
    for token, attempt in live.items():
        if (task := rows.tasks[attempt.task]).token != token or task.state != "running":
            yield f"attempt {attempt.number} of task {task.id} is live, but is not the one that runs it"
    for task in rows.tasks.values():
        if task.state == "running" and task.token not in live:
            yield f"task {task.id} is running with no live attempt"
    results = Counter((each.task, each.round) for each in rows.attempts.values() if each.outcome == "succeeded")
    for (name, round_number), count in results.items():
        if count > 1:
            yield f"{count} results were accepted for round {round_number} of task {name}"
    for effect in rows.effects.values():
        wait = rows.tasks[effect.task].wait if effect.task in rows.tasks else None
        if effect.state == "open" and effect.token not in live and not (wait and wait.key == effect.key):
            yield f"the call of {effect.tool} by task {effect.task} is open, but its attempt is over"


def _budget(goal: GoalRecord, rows: Rows) -> Iterator[str]:
    held = [each for attempt in rows.attempts.values() if attempt.outcome is None for each in attempt.reserved.values()]
    for name in Usage.model_fields:
        if abs(getattr(goal.reserved, name) - sum(getattr(each, name) for each in held)) > 1e-6:
            yield f"it has {getattr(goal.reserved, name)} {name} reserved, which is not what its live attempts hold"
    # Tokens and money are what a provider reports, which nothing here can bound.
    for name in ("model_calls", "tool_calls"):
        if getattr(goal.usage, name) > goal.budget[name]:
            yield f"it has made {getattr(goal.usage, name)} {name} on a budget of {goal.budget[name]:g}"


def _backlog(goal: GoalRecord, rows: Rows) -> Iterator[str]:
    """Tickets and claims go by the backlog, so a ready task that it misses would never run."""
    for state in ("ready", "running"):
        counted = Counter(task.spec.role for task in rows.tasks.values() if task.state == state)
        stored = +Counter({entry.role: getattr(entry, state) for entry in rows.backlog})
        if counted != stored:
            yield f"it has {dict(counted)} tasks {state}, but its backlog says {dict(stored)}"


def _ended(goal: GoalRecord, rows: Rows) -> Iterator[str]:
    for task in rows.tasks.values():
        if task.state in OPEN:
            yield f"it has ended, but task {task.id} is {task.state}"
    for request in rows.requests.values():
        if request.state == "open":
            yield f"it has ended, but the request {request.id} is open"


def _will_wake(goal: GoalRecord, rows: Rows) -> Iterator[str]:
    """A ticket wakes a ready task, a lease a running one, a timer or a message a delayed one, a person the rest."""
    if goal.is_held:
        yield from (
            f"it is held, but task {each.id} is {each.state}" for each in rows.tasks.values() if each.state in WORKING
        )
        return
    open_requests = {request.id for request in rows.requests.values() if request.state == "open"}
    for task in rows.tasks.values():
        if task.state == "waiting" and task.request not in open_requests:
            yield f"task {task.id} waits, but for no open request"
        elif task.wait is not None and task.wait.until is None:
            if task.wait.kind != "signal" and not _is_steered(rows):
                yield f"task {task.id} waits for a revision that no one has asked for"
        elif task.state in ("delayed", "preparing"):
            if task.due_at is None or goal.wake_at is None or goal.wake_at > task.due_at:
                yield f"task {task.id} is {task.state}, and no timer will wake it in time"
        elif task.state == "pending" and all(rows.tasks[name].is_done for name in task.needs):
            yield f"task {task.id} has all its inputs, but has not started"
    is_working = any(task.state in WORKING and not task.is_at_rest for task in rows.tasks.values())
    will_be_woken = any(task.wait and task.wait.kind != "revision" for task in rows.tasks.values())
    if is_working != (goal.counting_since is not None):
        yield f"its seconds are {'not ' * is_working}being counted"
    if goal.state == "waiting" and (is_working or not open_requests):
        yield "it waits, but " + ("has work under way" if is_working else "for no open request")
    elif goal.state != "waiting" and not is_working and (_is_steered(rows) or not will_be_woken):
        yield f"it is {goal.state}, but nothing will wake it"


def _is_steered(rows: Rows) -> bool:
    planned = rows.tasks[ROOT].planned
    return planned is not None and len(planned.directions) > planned.directions_met
