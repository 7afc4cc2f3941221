"""Checks decide that a task is done. A `review` is a task of its own, which the coordinator adds."""

import asyncio
from typing import Any

from goalgraph_shared.contracts.outcome import CheckResult
from goalgraph_shared.contracts.plan import Check
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.plans.expressions import holds
from goalgraph_shared.plans.references import resolve
from goalgraph_shared.plans.schemas import mismatches
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import shorten
from goalgraph_workers.calls import Caller
from goalgraph_workers.draft import Draft
from goalgraph_workers.tooling import ToolError


async def run_checks(caller: Caller, draft: Draft, values: dict[str, Any]) -> list[CheckResult]:
    spec = caller.attempt.assignment.spec
    faults: list[tuple[str, str | None]] = []
    if spec.output_schema is not None:
        problems = mismatches(draft.output, spec.output_schema, ("output",))
        faults.append(("output_schema", "; ".join(map(str, problems)) or None))
    for check in spec.checks:
        if check.review is None:
            try:
                faults.append((str(check), await _fault(check, caller, draft, values)))
            except (InvalidInput, ToolError) as error:
                faults.append((str(check), str(error)))
    return [CheckResult(check=name, passed=fault is None, detail=fault or "") for name, fault in faults]


async def _fault(check: Check, caller: Caller, draft: Draft, values: dict[str, Any]) -> str | None:
    if check.expr is not None:
        if not await asyncio.to_thread(holds, check.expr, {**values, "output": draft.output}):
            return f"it is false for the output {shorten(as_text(draft.output), 500)}"
    elif check.file is not None:
        path = as_text(resolve(check.file, values))
        entry = await asyncio.to_thread(caller.workspace.entry, path)
        if entry is None or entry.size == 0:
            return f"{path} is {'empty' if entry else 'missing'}"
    elif check.called is not None:
        called = [step.name for step in caller.steps if step.error is None]
        if check.called not in (*called, *caller.attempt.assignment.ancestors_called):
            return f"the journal shows no successful call of {check.called}"
    else:
        return "this worker cannot run such a check"
    return None
