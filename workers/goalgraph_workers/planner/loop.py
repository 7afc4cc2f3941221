"""The planner's conversation. A call that cannot be taken goes back to the model with its faults."""

import asyncio
from dataclasses import replace
from typing import Any

from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.contracts.work import Report
from goalgraph_shared.jsondata import digest, require_json
from goalgraph_shared.origins import Shown, origins_of, shown_in
from goalgraph_shared.plans.graph import working_tasks
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.text import shorten
from goalgraph_workers.files.search import is_never_text
from goalgraph_workers.files.tables import is_table
from goalgraph_workers.models.calls import main_endpoint
from goalgraph_workers.models.conversation import Conversation
from goalgraph_workers.models.replies import Call
from goalgraph_workers.models.schemas import TEXT, record
from goalgraph_workers.models.turns import Choice
from goalgraph_workers.planner.briefing import Briefing
from goalgraph_workers.planner.functions import file_view
from goalgraph_workers.planner.outcome import READ, Outcome
from goalgraph_workers.planner.proposals import read_proposal
from goalgraph_workers.planner.recipes import USE_RECIPE, Recipe, describe_recipes, offered_recipes, use_recipe
from goalgraph_workers.profiles import call_form_of, profile_of
from goalgraph_workers.profiles.guides import ACCEPT, ASK, PROPOSE, REFUSE, PlannerState
from goalgraph_workers.prompts import objective
from goalgraph_workers.runtime.attempt import Attempt

MAX_TRIES = 4
_MAX_READING_TURNS = 12
_MAX_CAVEATS = 20
_MAX_MESSAGE_CHARS = 2_000

_REFUSE = Choice(REFUSE, "Only if no role can do something that the goal needs.", record(missing_ability=TEXT))
_ASK = Choice(ASK, "Ask the person, only if the goal is unclear and no file can settle it.", record(question=TEXT))
_SURVEY = Choice(
    "survey",
    "See the files' names, the tables' columns and some passages. After that, every call of your plan that cannot be "
    "undone needs a person. A task can list and read the files without that.",
    record(),
)


async def run_planner(attempt: Attempt) -> Report:
    planning = attempt.assignment.planning
    assert planning is not None
    values = await attempt.values()
    try:
        goal = objective(attempt.assignment, values)
    except InvalidInput as error:
        raise TaskFailed("invalid_arguments", str(error)) from None
    view = await asyncio.to_thread(file_view, attempt)
    files = await asyncio.to_thread(view.matching)
    tables = [path for path, entry in files.items() if is_table(path, entry)]
    documents = [path for path, entry in files.items() if not is_table(path, entry) and not is_never_text(path)]
    endpoint = main_endpoint(attempt)
    guide = profile_of(endpoint).planner
    is_blind = planning.may_stay_blind and guide.can_plan_blind
    feedback = attempt.assignment.feedback
    state = PlannerState(planning, goal, feedback, files, tables, documents, endpoint.context_tokens, is_blind)
    briefing = Briefing(attempt, guide, state, values, Outcome(attempt, state, view))
    recipes = await offered_recipes(attempt, planning, with_shipped=guide.offers_shipped_recipes)
    return await _Planner(briefing, recipes).run()


class _Planner:
    def __init__(self, briefing: Briefing, recipes: dict[str, Recipe]) -> None:
        self.briefing = briefing
        self.recipes = recipes
        self.guide = briefing.guide
        self.state = briefing.state
        self.planning = briefing.state.planning
        self.outcome = briefing.outcome
        self.seen: list[str] = []
        """What the model has been shown of the goal's files and outputs."""
        self.fault = ""
        self.knows_shortfalls = False

    async def run(self) -> Report:
        opening = await self.briefing.opening(self.state.context_tokens)
        self.seen.append(opening)
        system = self.guide.instructions(self.state)
        conversation = Conversation(self.briefing.attempt, call_form_of, system, opening, reopen=self.briefing.opening)
        tries = 0
        reading_turns = 0
        while tries < MAX_TRIES:
            may_read = self.planning.plan is not None and reading_turns < _MAX_READING_TURNS
            turn = await conversation.ask(self.guide.menu(self.state, self._other_choices(may_read)))
            if self.state.is_blind and any(call.name == _SURVEY.name for call in turn.calls):
                self._show_survey(turn.calls)
                continue
            if may_read and any(call.name == READ.name for call in turn.calls):
                await self._answer_reads(turn.calls)
                reading_turns += 1
                continue
            if not turn.calls:
                self.fault = f"Call {' or '.join(f'`{name}`' for name in self._verdicts)}."
                turn.remark = self.fault
            for call in turn.calls:
                if report := self._take(call):
                    return await self._with_what_was_seen(report)
            tries += 1
        message = f"the planner found no valid plan in {MAX_TRIES} tries; the last error: {self.fault}"
        raise TaskFailed("invalid_plan", shorten(message, _MAX_MESSAGE_CHARS))

    @property
    def _verdicts(self) -> list[str]:
        if self.planning.look is None:
            return [PROPOSE]
        return [ACCEPT, PROPOSE]

    def _other_choices(self, may_read: bool) -> list[Choice]:
        choices = [_REFUSE]
        if self.planning.may_ask:
            choices.append(_ASK)
        if self.state.is_blind:
            choices.append(_SURVEY)
        if may_read:
            choices.append(READ)
        if self.recipes:
            parameters = record(recipe={"enum": list(self.recipes)}, inputs={"type": "object"})
            choices.append(Choice(USE_RECIPE, describe_recipes(self.recipes), parameters))
        return choices

    def _show_survey(self, calls: list[Call]) -> None:
        self.state = replace(self.state, is_blind=False)
        survey = self.briefing.survey(self.state.context_tokens) or "The survey failed."
        self.seen.append(survey)
        for call in calls:
            call.answer = survey
            if call.name != _SURVEY.name:
                call.answer = "Not accepted: look at the survey first, then make this call again"

    async def _with_what_was_seen(self, report: Report) -> Report:
        report.stayed_blind = self.state.is_blind
        if report.proposal is not None:
            shown = shown_in(self.briefing.attempt.assignment, self.briefing.values)
            if not self.state.is_blind:
                shown.append(Shown("outside", "the files and outputs that the planner was shown", self.seen))
            stated = _stated_arguments(report.proposal.plan, self.planning.catalogue)
            report.proposal.origins = await asyncio.to_thread(origins_of, stated, shown)
        return report

    async def _answer_reads(self, calls: list[Call]) -> None:
        for call in calls:
            try:
                if call.name != READ.name:
                    raise InvalidInput("look at what you have read first, then make this call again")
                call.answer = await self.outcome.read(_arguments(call))
                self.seen.append(call.answer)
            except InvalidInput as error:
                call.answer = f"Not accepted: {error}"

    def _take(self, call: Call) -> Report | None:
        """Return the report that the call stands for. If there is none, the call's answer says why."""
        try:
            return self._report_for(call.name, _arguments(call))
        except InvalidInput as error:
            self.fault = str(error)
            call.answer = f"Not accepted:\n{error}"
            if call.name in (PROPOSE, USE_RECIPE):
                call.answer += "\nMend this and propose it again, whole."
            return None

    def _report_for(self, name: str, args: dict[str, Any]) -> Report:
        if name == PROPOSE:
            inputs = list(self.briefing.values["inputs"])
            return read_proposal(self.guide.proposal(self.state, args), self.state, inputs, self.recipes)
        if name == ACCEPT and self.planning.look is not None:
            return self._accept(args)
        if name == USE_RECIPE:
            return use_recipe(self.recipes, args, self.planning)
        if name == REFUSE:
            missing = shorten(str(args.get("missing_ability")), _MAX_MESSAGE_CHARS)
            raise TaskFailed("missing_ability", f"no role can do this; what is missing: {missing}")
        if name == ASK and self.planning.may_ask:
            return Report(outcome="asked", question=shorten(str(args.get("question")), _MAX_MESSAGE_CHARS))
        raise InvalidInput(unknown("call", name, self._verdicts))

    def _accept(self, args: dict[str, Any]) -> Report:
        """Accepting a shortfall fails the goal, so the planner is asked once whether it means that."""
        shortfalls = self.outcome.shortfalls()
        if shortfalls and self.planning.stages_left and not self.knows_shortfalls:
            self.knows_shortfalls = True
            raise InvalidInput(f"{shortfalls}\nPropose the tasks that mend this, or accept again to let the goal fail.")
        caveats = [shorten(each, _MAX_MESSAGE_CHARS) for each in self.guide.caveats(self.state, args)[:_MAX_CAVEATS]]
        return Report(outcome="succeeded", caveats=[*caveats, *self.outcome.coverage_caveats()])


def _stated_arguments(plan: Plan, catalogue: Catalogue) -> dict[str, Any]:
    """Gives the values that the plan passes to tools which reach the world, by their digests."""
    stated: dict[str, Any] = {}
    for spec in working_tasks(plan.tasks):
        tool = catalogue.tool(spec.role, spec.tool or "")
        if tool is not None and tool.effect != "pure":
            stated |= {digest(value): value for value in spec.args.values()}
    return stated


def _arguments(call: Call) -> dict[str, Any]:
    if call.args is None:
        raise InvalidInput("the arguments are not a whole JSON object")
    require_json(call.args)
    return call.args
