"""What a role worker does with an attempt."""

import asyncio
import importlib
from functools import partial
from itertools import chain
from typing import Any

from goalgraph_shared.contracts.outcome import CheckResult, Failure, TaskFailed
from goalgraph_shared.contracts.roles import Role
from goalgraph_shared.contracts.work import FailedDraft, Report, Step, describe_call
from goalgraph_shared.plans.gaps import refuse_gaps_in_text
from goalgraph_shared.plans.references import resolve
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.settings import Settings
from goalgraph_workers.checks.draft import Draft
from goalgraph_workers.checks.runner import run_checks
from goalgraph_workers.files.survey import survey
from goalgraph_workers.prompts import AGENT_PROMPTS, describe_agent
from goalgraph_workers.runtime.attempt import Attempt
from goalgraph_workers.runtime.handling import Offer
from goalgraph_workers.runtime.heartbeat import retire
from goalgraph_workers.tools.calls import Caller
from goalgraph_workers.tools.threads import ToolThreads
from goalgraph_workers.tools.toolbox import Toolbox
from goalgraph_workers.tools.undo import run_undo

_DRAFT_STEP = -1


class RoleHandler:
    def __init__(self, settings: Settings, roles: list[str], slots: int) -> None:
        self.roles = roles
        self.toolbox = Toolbox(settings, roles)
        self.threads = ToolThreads(
            max_lost=slots, on_too_many_lost=partial(retire, "too many tools hang in this process")
        )

    async def start(self) -> Offer:
        await self.toolbox.open()
        agent = describe_agent(self.toolbox.settings, AGENT_PROMPTS)
        configured = (self.toolbox.settings.roles.get(role, Role()).tools for role in self.roles)
        named = sorted({*self.toolbox.tools, *chain(*configured)})
        return Offer({role: [*self.toolbox.describe(role), agent] for role in self.roles}, named)

    async def stop(self) -> None:
        await self.toolbox.close()

    async def run(self, attempt: Attempt) -> Report:
        caller = Caller(attempt, self.toolbox, self.threads)
        if attempt.assignment.undo is not None:
            return await run_undo(caller, attempt.assignment.undo)
        values = await attempt.values()
        try:
            draft = await self._work(caller, values)
        except InvalidInput as error:
            raise TaskFailed("invalid_arguments", str(error)) from None
        if draft.question is not None:
            return Report(outcome="asked", question=draft.question)
        draft.caveats += dict.fromkeys(caller.workspace.caveats)
        return await _report(caller, draft, await run_checks(caller, draft, values))

    async def _work(self, caller: Caller, values: dict[str, Any]) -> Draft:
        assignment = caller.attempt.assignment
        if assignment.kind == "tool":
            return await _call_tool(caller, values)
        if assignment.kind == "check":
            sources = [source for each in assignment.inputs.values() for source in each.sources]
            return Draft(values["item"], stored=assignment.item, sources=sources)
        if assignment.kind == "survey":
            query = resolve(assignment.spec.objective, values, caller.attempt.settings.limits)
            return Draft(await self.threads.run(lambda: survey(caller.workspace, query)))
        return await self._run_agent(caller, values)

    async def _run_agent(self, caller: Caller, values: dict[str, Any]) -> Draft:
        # Model code takes seconds to import. Tool tasks never need it, and must not wait behind it.
        with caller.attempt.outside_deadline():
            await asyncio.to_thread(importlib.import_module, "goalgraph_workers.agent.loop")
        from goalgraph_workers.agent.loop import run_agent

        if caller.attempt.assignment.draft is not None:
            await asyncio.to_thread(_resume_from, caller, caller.attempt.assignment.draft)
        draft = await run_agent(caller, values)
        draft.output = self.toolbox.secrets.hide(draft.output)
        return draft


async def _call_tool(caller: Caller, values: dict[str, Any]) -> Draft:
    attempt = caller.attempt
    spec = attempt.assignment.spec
    args = resolve(spec.args, values, attempt.settings.limits)
    if attempt.assignment.follows_gap and _is_irreversible(caller, str(spec.tool)):
        refuse_gaps_in_text(attempt.assignment, values)
    step = await caller.call(str(spec.tool), args)
    if step.in_replay == "not_made":
        raise TaskFailed("tool_error", f"{step.name} was not called, because the replay has no record of this call")
    if step.error is not None and step.refused:
        raise TaskFailed("invalid_arguments", f"{step.name}: {step.error}")
    if step.error is not None:
        raise TaskFailed("tool_error", f"{step.name}: {step.error}")
    if step.lost and caller.toolbox.get(step.name, attempt.assignment.role).info.effect != "irreversible":
        # Only a call that must not be made again is worth going on without its result.
        raise TaskFailed("tool_error", step.lost)
    if step.amended:
        args = await attempt.load(step.args)
    draft = Draft(await attempt.load(step.result), stored=step.result)
    if step.lost:
        draft.caveats.append(f"The call was made, but {step.lost}")
    if args != spec.args:
        draft.call = describe_call(step.name, args)
    return draft


def _is_irreversible(caller: Caller, tool: str) -> bool:
    return any(each.info.name == tool and each.info.effect == "irreversible" for each in caller.tools)


def _resume_from(caller: Caller, draft: FailedDraft) -> None:
    """Start a correction with all that its draft had written, read and called, as if one step had done it."""
    workspace = caller.workspace
    given = workspace.view.changes
    layer = {
        path: each.entry for path, each in workspace.blobs.changes(draft.changes).items() if each != given.get(path)
    }
    earlier = workspace.branch()
    for path, extent in draft.shown.items():
        earlier.note_shown(path, extent)
    step = Step(index=_DRAFT_STEP, kind="tool", name="", reads=draft.reads, writes=layer, portions=earlier.portions)
    workspace.apply(step)
    caller.attempt.assignment.ancestors_called += draft.called


async def _report(caller: Caller, draft: Draft, checks: list[CheckResult]) -> Report:
    """A report holds the work even if it failed a check, since the correction starts from it."""
    try:
        output = draft.stored or await caller.attempt.store(draft.output)
    except InvalidInput as error:
        raise TaskFailed("invalid_output", f"the output {error}", "execution") from None
    report = Report(
        outcome="succeeded",
        output=output,
        call=draft.call,
        sources=draft.sources,
        caveats=draft.caveats,
        checks=checks,
        reads=list(caller.workspace.reads),
        shown=caller.workspace.shown,
        layer=caller.workspace.layer,
    )
    failed = [each for each in checks if not each.passed]
    if not failed:
        report.finding = draft.finding
        return report
    report.outcome = "failed"
    report.failure = Failure(
        code="check_failed",
        message="; ".join(f"{each.check} failed: {each.detail}" for each in failed),
        fault="execution",
        tried=draft.tried(caller.steps),
        evidence=[each.detail for each in failed],
    )
    return report
