"""Checks decide that a task is done. A `review` is a task of its own, which the coordinator adds."""

import asyncio
from typing import Any

from goalgraph_shared.contracts.outcome import CheckResult, TaskFailed
from goalgraph_shared.contracts.plan import Check
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.plans.expressions import evaluate_condition
from goalgraph_shared.plans.references import resolve
from goalgraph_shared.plans.schemas import mismatches
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import shorten
from goalgraph_shared.toolkit import RetryableError, ToolError
from goalgraph_workers.checks.citations import delivered_citations
from goalgraph_workers.checks.claims import check_claims
from goalgraph_workers.checks.draft import Draft
from goalgraph_workers.checks.quotes import note_cited_files, quotes_fault
from goalgraph_workers.sandbox.commands import run, why_cannot_run
from goalgraph_workers.tools.calls import Caller

_MAX_OUTPUT_CHARS = 2_000


async def run_checks(caller: Caller, draft: Draft, values: dict[str, Any]) -> list[CheckResult]:
    checks = [each for each in caller.attempt.assignment.spec.checks if each.review is None]
    return await _results(caller, checks, draft, values)


async def check_output(caller: Caller, draft: Draft, values: dict[str, Any]) -> list[CheckResult]:
    """Run only the checks that another output could pass, with the work as it is."""
    checks = [each for each in caller.attempt.assignment.spec.checks if each.expr or each.quotes]
    return await _results(caller, checks, draft, values)


async def _results(caller: Caller, checks: list[Check], draft: Draft, values: dict[str, Any]) -> list[CheckResult]:
    assignment = caller.attempt.assignment
    if draft.sources and assignment.kind == "agent":
        await asyncio.to_thread(note_cited_files, caller.workspace, draft.sources)
    results = []
    if assignment.spec.output_schema is not None:
        problems = mismatches(draft.output, assignment.spec.output_schema, ("output",))
        results.append(CheckResult(check="output_schema", passed=not problems, detail="; ".join(map(str, problems))))
    for check in checks:
        try:
            fault = await _fault(check, caller, draft, values)
        except (InvalidInput, ToolError) as error:
            fault = str(error)
        results.append(CheckResult(check=str(check), passed=fault is None, detail=fault or ""))
    if assignment.kind == "agent" and (claims := await check_claims(caller, draft)):
        results.append(claims)
    return results


async def _fault(check: Check, caller: Caller, draft: Draft, values: dict[str, Any]) -> str | None:
    """Say why a check fails, if it does."""
    if check.expr is not None:
        if not await asyncio.to_thread(evaluate_condition, check.expr, {**values, "output": draft.output}):
            return f"it is false for the output {shorten(as_text(draft.output), 500)}"
    elif check.file is not None:
        path = as_text(resolve(check.file, values, caller.attempt.settings.limits))
        entry = await asyncio.to_thread(caller.workspace.entry, path)
        if entry is None:
            return f"{path} is missing"
        if entry.size == 0:
            return f"{path} is empty"
    elif check.called is not None:
        called = [step.name for step in caller.steps if step.error is None]
        if check.called not in (*called, *caller.attempt.assignment.ancestors_called):
            return f"the journal shows no successful call of {check.called}"
    elif check.command is not None:
        return await _command_fault(check.command, caller)
    elif check.quotes:
        return await caller.threads.run(lambda: _quotes_fault(caller, draft))
    return None


def _quotes_fault(caller: Caller, draft: Draft) -> str | None:
    is_final_check = caller.attempt.assignment.kind == "check"
    citations = delivered_citations(caller.workspace, draft.output, of_whole_plan=is_final_check)
    if draft.is_not_found and not citations:
        return None
    return quotes_fault(caller.workspace, draft.sources, citations)


async def _command_fault(command: str, caller: Caller) -> str | None:
    """The command runs as it was written, on a fresh copy of the task's files, and what it changes is dropped."""
    attempt = caller.attempt
    if reason := await asyncio.to_thread(why_cannot_run, attempt.settings, attempt.assignment.role):
        # Neither a correction nor a new plan would bring a sandbox.
        raise TaskFailed("tool_unavailable", f"the check {command!r} cannot run: {reason}", "final")
    context = caller.context("check")
    try:
        ran = await caller.threads.run(lambda: run(context, "shell", command, keep_changes=False))
    except RetryableError as error:
        raise TaskFailed("tool_error", str(error), "passing") from None
    finally:
        context.end()
    caller.workspace.reads.update(context.workspace.reads)
    if ran["exit_code"] == 0:
        return None
    # Test runners put their verdict last.
    tails = [text.strip()[-_MAX_OUTPUT_CHARS:] for text in (ran["stdout"], ran["stderr"])]
    return "\n".join(filter(None, [f"it exited with {ran['exit_code']}", *ran.get("notes", []), *tails]))
