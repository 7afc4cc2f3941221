"""What a role worker does with an attempt."""

import asyncio
import importlib
from functools import partial
from itertools import chain
from typing import Any

from goalgraph_shared.contracts.outcome import Failure, TaskFailed
from goalgraph_shared.contracts.roles import Role
from goalgraph_shared.contracts.work import Report, describe_call
from goalgraph_shared.plans.references import resolve
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.settings import Settings
from goalgraph_workers.checks.draft import Draft
from goalgraph_workers.checks.runner import run_checks
from goalgraph_workers.files.survey import survey
from goalgraph_workers.prompts import describe_agent
from goalgraph_workers.runtime.attempt import Attempt
from goalgraph_workers.runtime.handling import Offer
from goalgraph_workers.runtime.heartbeat import retire
from goalgraph_workers.tools.calls import Caller
from goalgraph_workers.tools.threads import ToolThreads
from goalgraph_workers.tools.toolbox import Toolbox


class RoleHandler:
    def __init__(self, settings: Settings, roles: list[str], slots: int) -> None:
        self.roles = roles
        self.toolbox = Toolbox(settings, roles)
        self.threads = ToolThreads(
            max_lost=slots, on_too_many_lost=partial(retire, "too many tools hang in this process")
        )

    async def start(self) -> Offer:
        await self.toolbox.open()
        agent = describe_agent(self.toolbox.settings, ["agent", "condense", "critique"])
        configured = (self.toolbox.settings.roles.get(role, Role()).tools for role in self.roles)
        named = sorted({*self.toolbox.tools, *chain(*configured)})
        return Offer({role: [*self.toolbox.describe(role), agent] for role in self.roles}, named)

    async def stop(self) -> None:
        await self.toolbox.close()

    async def run(self, attempt: Attempt) -> Report:
        caller = Caller(attempt, self.toolbox, self.threads)
        values = await attempt.values()
        try:
            draft = await self._work(caller, values)
        except InvalidInput as error:
            raise TaskFailed("invalid_arguments", str(error)) from None
        if draft.question is not None:
            return Report(outcome="asked", question=draft.question)
        checks = await run_checks(caller, draft, values)
        if failed := [each for each in checks if not each.passed]:
            failure = Failure(
                code="check_failed",
                message="; ".join(f"{each.check} failed: {each.detail}" for each in failed),
                fault="execution",
                tried=draft.tried(caller.steps),
                evidence=[each.detail for each in failed],
            )
            return Report(outcome="failed", failure=failure, checks=checks)
        try:
            output = draft.stored or await attempt.store(draft.output)
        except InvalidInput as error:
            raise TaskFailed("invalid_output", f"the output {error}", "execution") from None
        return Report(
            outcome="succeeded",
            output=output,
            finding=draft.finding,
            call=draft.call,
            sources=draft.sources,
            caveats=draft.caveats,
            checks=checks,
            reads=list(caller.workspace.reads),
            layer=caller.workspace.layer,
        )

    async def _work(self, caller: Caller, values: dict[str, Any]) -> Draft:
        assignment = caller.attempt.assignment
        if assignment.kind == "tool":
            args = resolve(assignment.spec.args, values, caller.attempt.settings.limits)
            step = await caller.call(str(assignment.spec.tool), args)
            args = await caller.attempt.load(step.args) if step.amended else args
            if step.error is not None:
                raise TaskFailed("invalid_arguments" if step.refused else "tool_error", f"{step.name}: {step.error}")
            return Draft(
                await caller.attempt.load(step.result),
                caveats=[f"The call was made, but {step.lost}"] if step.lost else [],
                stored=step.result,
                call=None if args == assignment.spec.args else describe_call(step.name, args),
            )
        if assignment.kind == "check":
            sources = [source for each in assignment.inputs.values() for source in each.sources]
            return Draft(values["item"], stored=assignment.item, sources=sources)
        if assignment.kind == "survey":
            query = resolve(assignment.spec.objective, values, caller.attempt.settings.limits)
            return Draft(await self.threads.run(lambda: survey(caller.workspace, query)))
        # Model code takes seconds to import. Tool tasks never need it, and must not wait behind it.
        with caller.attempt.outside_deadline():
            await asyncio.to_thread(importlib.import_module, "goalgraph_workers.agent.loop")
        from goalgraph_workers.agent.loop import run_agent

        draft = await run_agent(caller, values)
        draft.output = self.toolbox.secrets.hide(draft.output)
        return draft
