"""What a small planner is offered: short forms of a plan, and a look that rests on what code has found."""

from typing import Any

from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.work import Planning
from goalgraph_shared.problems import InvalidInput
from goalgraph_workers.models.schemas import record
from goalgraph_workers.models.turns import Choice, Menu
from goalgraph_workers.profiles.constrained.short_forms import can_fan_out, offered_means, schema_of
from goalgraph_workers.profiles.constrained.short_plans import ShortPlan, Task, expand
from goalgraph_workers.profiles.guides import ACCEPT, ASK, PROPOSE, REFUSE, PlannerState
from goalgraph_workers.prompts import read_prompt

_THOUGHT_CHARS = 400
_IS_DONE = "goal_is_done"
_ACCEPT = Choice(ACCEPT, "Give your verdict.", record(**{_IS_DONE: {"type": "boolean"}}))
_FOR_PLANNING = ("date", "survey", "inputs", "failures", "effects", "shortfalls", "feedback", "terms")
_FOR_JUDGING = ("effects", "files", "result")


class ConstrainedPlanner:
    offers_shipped_recipes = False
    can_plan_blind = False

    def instructions(self, state: PlannerState) -> str:
        if _only_judges(state.planning):
            return read_prompt("constrained/look")
        means = [f"- {each.name}: {each.purpose}" for each in offered_means(state).values()]
        lines = [read_prompt("constrained/plan"), *means]
        if can_fan_out(state):
            lines += ["", read_prompt("constrained/each_file")]
        return "\n".join(lines)

    def opening(self, state: PlannerState, sections: dict[str, str]) -> list[str]:
        wanted: tuple[str, ...] = _FOR_PLANNING
        if _only_judges(state.planning):
            wanted = _FOR_JUDGING
        return [text for name, text in sections.items() if name in wanted]

    def menu(self, state: PlannerState, others: list[Choice]) -> Menu:
        planning = state.planning
        if _only_judges(planning):
            return Menu([_ACCEPT])
        choices = []
        if means := offered_means(state):
            choices.append(Choice(PROPOSE, "Propose the plan.", schema_of(means), "(use, ...)"))
        if planning.look is not None:
            choices.append(_ACCEPT)
        if planning.plan is None and choices:
            # A small model takes any way out that it is shown, so it gets one only once a plan has failed.
            choices += [each for each in others if each.name not in (REFUSE, ASK)]
        else:
            choices += [each for each in others if each.name in (REFUSE, ASK)]
        return Menu(choices, thought_chars=_THOUGHT_CHARS)

    def proposal(self, state: PlannerState, args: dict[str, Any]) -> dict[str, Any]:
        """A short form stands for a whole plan. Tasks that come out as before keep their finished work."""
        if "use" not in args:
            return args
        short = ShortPlan.parse(args)
        tasks = expand(short, state)
        proposal = {"tasks": tasks, "result": f"${{{tasks[-1]['id']}}}"}
        earlier = state.planning.plan
        if earlier is None:
            return proposal
        _require_promises(state.planning, earlier, tasks)
        return {**proposal, "drop": [spec.id for spec in earlier.tasks], "reason": f"another try, with {short.use}"}

    def caveats(self, state: PlannerState, args: dict[str, Any]) -> list[str]:
        """The model's doubt alone is too unsure to fail a goal, and so is the fact that an action was left out."""
        left_out = _actions_left_out(state.planning)
        has_doubt = args.get(_IS_DONE) is False
        if left_out and has_doubt:
            raise TaskFailed("not_done", f"the goal is not done, and no call of {' or '.join(left_out)} was made")
        caveats = [f"No call of {action} was made." for action in left_out]
        if has_doubt:
            caveats.append("The planner doubts that this does all that the goal asks.")
        return [*caveats, *map(str, args.get("caveats") or ())]


def _only_judges(planning: Planning) -> bool:
    """A small model plans on at a look only if code has found something missing, or a task has reported a finding."""
    look = planning.look
    if look is None:
        return False
    has_cause = bool(look.shortfalls) or not look.is_closing
    return not (has_cause and planning.stages_left)


def _require_promises(planning: Planning, earlier: Plan, tasks: list[Task]) -> None:
    """Leaving out the part that failed would let a goal succeed without being done."""
    files = {path for spec in earlier.tasks for path in spec.writes or () if "*" not in path}
    if files and not any(task.get("writes") for task in tasks):
        raise InvalidInput(f"the goal still needs the file {', '.join(sorted(files))}; save it, or refuse")
    called = {check["called"] for task in tasks for check in task.get("checks", ())}
    for spec in earlier.tasks:
        promised = {check.called for check in spec.checks}
        for action in planning.catalogue.irreversible(spec.role):
            if action in promised - called and not _was_made(planning, action):
                raise InvalidInput(f"the goal still needs the action {action}; take it, or refuse")


def _actions_left_out(planning: Planning) -> list[str]:
    """Name the irreversible tools that the plan granted and that were never called."""
    if planning.plan is None or planning.look is None or not planning.look.is_closing:
        return []
    granted = {
        action
        for spec in planning.plan.tasks
        for action in planning.catalogue.irreversible(spec.role)
        if action in (spec.tools or ())
    }
    return [action for action in sorted(granted) if not _was_made(planning, action)]


def _was_made(planning: Planning, tool: str) -> bool:
    return any(f": {tool}(" in effect and effect.endswith(": done") for effect in planning.effects)
