"""One tool call: permission, permit, the call itself and its journal entry."""

import asyncio
import inspect
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import structlog

from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.outcome import TaskFailed, Value
from goalgraph_shared.contracts.protocol import ToolCall
from goalgraph_shared.contracts.work import Deferral, Step, describe_call
from goalgraph_shared.jsondata import digest
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.process import tracing
from goalgraph_shared.text import printable, shorten
from goalgraph_shared.toolkit import Deferred, RetryableError, ToolError
from goalgraph_workers.files.workspace import Workspace
from goalgraph_workers.runtime.attempt import Attempt, AttemptOver, CallDeferred, Permit
from goalgraph_workers.tools.context import CallContext
from goalgraph_workers.tools.functions import Tool, context_parameter
from goalgraph_workers.tools.known_values import KnownValues
from goalgraph_workers.tools.results import as_json
from goalgraph_workers.tools.threads import ToolThreads
from goalgraph_workers.tools.toolbox import Toolbox, Unavailable

log = structlog.get_logger()

_ONE_CALL = Usage(tool_calls=1)
_ALREADY_MADE = "refused: this has already been done, so it was not done again. Go on with the task"
_MAX_ERROR_CHARS = 8_000
_late_records: set[asyncio.Task[None]] = set()


class Caller:
    """Makes an attempt's tool calls, and replays those that its journal already has."""

    def __init__(self, attempt: Attempt, toolbox: Toolbox, threads: ToolThreads) -> None:
        self.attempt, self.toolbox, self.threads = attempt, toolbox, threads
        self.workspace = Workspace(attempt.assignment.files, attempt.blobs, attempt.assignment.inputs)
        self.steps: list[Step] = []
        self.known_values = KnownValues()
        self.is_grounded = False
        """Irreversible calls must keep to `known_values`, and a repeat of one needs a person."""
        self.max_pictures = 0
        """How many one call may show to the model."""
        self._occurrences: Counter[str] = Counter()
        attempt.output.hide = toolbox.secrets.hide_so_far

    @cached_property
    def tools(self) -> list[Tool]:
        """Those that the task may use and this worker can offer."""
        found = []
        for name in self.attempt.assignment.tools:
            with suppress(Unavailable):
                found.append(self.toolbox.get(name, self.attempt.assignment.role))
        return found

    def context(self, tool: str, key: str = "") -> CallContext:
        """For one call, on a branch of the workspace."""
        return CallContext(self.attempt, self.workspace.branch(), key, self.toolbox.secrets, tool, self.max_pictures)

    async def call(self, name: str, args: dict[str, Any]) -> Step:
        """The step has an `error` if the call was refused or the tool raised `ToolError`."""
        index, step = self.attempt.journal.next_step("tool")
        args_digest = digest(args)
        occurrence = self._occurrences[name + args_digest]
        self._occurrences[name + args_digest] += 1
        if step is None:
            step = Step(
                index=index, kind="tool", name=shorten(printable(name), 200), args=await self.attempt.store(args)
            )
            await self._attempt_call(step, args, args_digest, occurrence)
        if step.refused:
            self._occurrences[name + args_digest] -= 1
        elif self.is_grounded and step.error is None:
            self.known_values.add(
                await self.attempt.load(step.result), step.amended and await self.attempt.load(step.args)
            )
        self.steps.append(step)
        self.workspace.apply(step)
        if step.crashed:
            raise TaskFailed("tool_error", f"the tool {name} raised {step.error}")
        return step

    async def _attempt_call(self, step: Step, args: dict[str, Any], args_digest: str, occurrence: int) -> None:
        assignment = self.attempt.assignment
        try:
            tool = self._permitted(step.name)
            arguments = tool.parse(args)
            is_guarded = self.is_grounded and tool.info.effect == "irreversible"
            if is_guarded:
                self.known_values.require(args, tool.info.parameters)
            if is_guarded and occurrence and assignment.unattended:
                raise InvalidInput(_ALREADY_MADE)
        except InvalidInput as error:
            step.error, step.refused, step.usage = str(error), True, Usage()
            await self.attempt.record(step)
            return
        info = tool.info
        step.definition, step.usage = info.definition, _ONE_CALL
        assert step.args is not None
        call = ToolCall(
            tool=info.name,
            args=step.args,
            args_digest=args_digest,
            occurrence=occurrence,
            effect=info.effect,
            approval=info.approval,
            is_repeat=is_guarded and occurrence > 0,
            definition=info.definition,
            reconcile="possible" if tool.reconcile else None,
            is_polled=tool.poll is not None,
        )
        key = call.key(assignment.goal_id, assignment.task_id)
        if assignment.prepaid and info.effect in ("pure", "read") and not (info.approval or tool.poll):
            await self._run(tool, arguments, step, key, self.attempt.permit(step.index))
            await self.attempt.record(step)
            return
        await self._call_with_permit(tool, arguments, step, call, key)
        await self.attempt.record(step)

    async def _call_with_permit(
        self, tool: Tool, arguments: dict[str, Any], step: Step, call: ToolCall, key: str
    ) -> None:
        permit = self.attempt.permit(step.index)
        reply = await permit.request(_ONE_CALL, call=call)
        step.effect = reply.key
        if reply.arguments is not None:
            step.args, step.amended = Value(inline=reply.arguments), True
            try:
                arguments = tool.parse(reply.arguments)
            except InvalidInput as error:
                step.error, step.refused, step.usage = f"the approver's arguments do not fit: {error}", True, Usage()
                return
        if reply.status == "poll":
            await self._run(replace(tool, reconcile=tool.poll), {}, step, key, None)
            return
        if reply.status == "reconcile" and tool.reconcile is not None:
            found = step.model_copy()
            await self._run(tool, arguments, found, key, None)
            if found.error is None and (found.lost or await self.attempt.load(found.result) is not None):
                step.result, step.lost = found.result, found.lost
                return
            call.reconcile = "absent" if found.error is None else None
            reply = await permit.request(_ONE_CALL, call=call)
        if reply.status == "declined":
            step.error = f"{_ALREADY_MADE}. A person says: {reply.note}" if reply.note else _ALREADY_MADE
            step.refused, step.usage = True, Usage()
        elif reply.step is not None:
            done = reply.step
            step.result, step.error, step.crashed, step.lost = done.result, done.error, done.crashed, done.lost
            step.reads, step.writes, step.pictures, step.usage = done.reads, done.writes, done.pictures, Usage()
            step.portions = done.portions
        else:
            await self._run(tool, arguments, step, key, permit)

    def _permitted(self, name: str) -> Tool:
        allowed = self.attempt.assignment.tools
        if name not in allowed:
            raise InvalidInput(f"refused: {unknown('tool', name, allowed)}")
        try:
            return self.toolbox.get(name, self.attempt.assignment.role)
        except Unavailable as error:
            if self.attempt.assignment.kind == "tool":
                raise TaskFailed("tool_unavailable", str(error)) from None
            raise

    async def _run(self, tool: Tool, arguments: dict[str, Any], step: Step, key: str, permit: Permit | None) -> None:
        """Call the tool or, without a permit, its reconcile function, and put what came of it into the step."""
        context = self.context(step.name, key)
        branch, is_main, function = context.workspace, permit is not None, tool.function if permit else tool.reconcile
        assert function is not None
        if is_main and self.attempt.assignment.kind == "agent":
            shown = self.toolbox.secrets.hide(await self.attempt.load(step.args))
            self.attempt.output.note(step.name, describe_call(step.name, shown), is_call=True)
        if permit is not None:
            permit.start(_ONE_CALL)
        if parameter := tool.context_parameter if is_main else context_parameter(function):
            arguments = {**arguments, parameter: context}
        started = time.monotonic()
        try:
            with tracing.tool_span(step.name, key):
                if inspect.iscoroutinefunction(function):
                    result = await function(**arguments)
                else:
                    on_late = partial(self._record_late, step) if step.effect and is_main else None
                    result = await self.threads.run(partial(function, **arguments), on_late)
                    if inspect.isawaitable(result):  # A plain decorator round an async function.
                        result = await result
            await self._keep_result(step, result)
            step.writes, step.pictures = branch.writes, context.pictures.blobs
            step.portions = branch.portions
        except ToolError as error:
            step.error = shorten(
                self.toolbox.secrets.hide(str(error)).encode(errors="replace").decode(), _MAX_ERROR_CHARS
            )
        except Deferred as deferred:
            raise CallDeferred(Deferral(key=key, step=step, timeout_seconds=deferred.timeout_seconds)) from None
        except TaskFailed:
            raise
        except (Exception, SystemExit) as error:  # An exit would stop the loop that all attempts share.
            self._raise_if_passing(tool, step, error, permit)
            log.warning("a tool raised", tool=step.name, error=type(error).__name__)
            step.error, step.crashed = self.toolbox.describe_error(error), True
        finally:
            context.end()
        step.reads, step.seconds = list(branch.reads), time.monotonic() - started

    async def _keep_result(self, step: Step, result: Any) -> None:
        try:
            data = as_json(result, self.attempt.settings.limits.nesting)
            step.result = await self.attempt.store(self.toolbox.secrets.hide(data))
        except Exception as error:
            reason = str(error) if isinstance(error, InvalidInput) else self.toolbox.describe_error(error)
            message = f"the result of {step.name} cannot be stored: {self.toolbox.secrets.hide(reason)}"
            if step.index not in self.attempt.irreversible_steps:
                raise ToolError(message) from None
            step.result, step.lost = Value(), printable(message)  # The call returned, so it has happened.

    def _raise_if_passing(self, tool: Tool, step: Step, error: BaseException, permit: Permit | None) -> None:
        if isinstance(error, RetryableError):
            if permit is not None:
                permit.give_back()
            message = f"the tool {step.name} had a passing fault: {self.toolbox.describe_error(error)}"
            raise TaskFailed("tool_error", message, "passing", retry_after_seconds=error.retry_after_seconds)
        if self.attempt.assignment.spec.retries and tool.info.effect != "irreversible":
            raise TaskFailed(
                "tool_error", f"the tool {step.name} raised {self.toolbox.describe_error(error)}", "passing"
            )

    def _record_late(self, step: Step, result: Any) -> None:
        """The attempt is over, but the ledger always accepts an outcome."""

        async def record() -> None:
            with suppress(AttemptOver, ToolError):
                await self._keep_result(step, result)
                await self.attempt.record(step)

        if inspect.iscoroutine(result):
            result.close()  # The tool itself never started.
            return
        task = asyncio.create_task(record())
        _late_records.add(task)
        task.add_done_callback(_late_records.discard)
