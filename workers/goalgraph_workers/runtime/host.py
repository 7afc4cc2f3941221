"""One worker process: it turns tickets into attempts, and runs them all on one event loop."""

import asyncio
import os
import secrets
import shutil
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Protocol, TypeVar
from uuid import uuid4

import psutil
import structlog
import uvloop

from goalgraph_shared.contracts.outcome import Failure, TaskFailed
from goalgraph_shared.contracts.protocol import Alone, Claim, Finish, Heartbeat
from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.contracts.work import Report
from goalgraph_shared.jsondata import digest
from goalgraph_shared.process import tracing
from goalgraph_shared.process.addresses import broker_url
from goalgraph_shared.settings import Settings
from goalgraph_shared.text import describe_error
from goalgraph_workers.runtime.api import Api, Refused
from goalgraph_workers.runtime.attempt import Attempt, AttemptOver, CallDeferred, HandBack
from goalgraph_workers.runtime.blobs import BlobCache
from goalgraph_workers.runtime.heartbeat import HeartbeatSender, is_retired, retire
from goalgraph_workers.runtime.link import Link
from goalgraph_workers.runtime.live import LiveOutput, Publisher

log = structlog.get_logger()

Result = TypeVar("Result")

_LAST_REPORT_SECONDS = 3.0
_LOOK_SECONDS = 0.05
_STREAK_SECONDS, _SHARED_STREAK_SECONDS = 30.0, 1.0
"""A slot goes back to Celery after this long, which gives the worker's other roles their turn."""
_LEAVE_TICKET_SECONDS = 0.2
"""Time for a worker that can run the task to take the ticket that replaces this one."""


@dataclass(frozen=True)
class Offer:
    tools: dict[str, list[ToolInfo]]
    """By role."""
    named: list[str] = field(default_factory=list)
    """Every tool that the process has or is configured for."""


class Handler(Protocol):
    """What a kind of worker does with an attempt."""

    async def start(self) -> Offer:
        """Set up, once a process, and describe each role's tools."""

    async def run(self, attempt: Attempt) -> Report: ...

    async def stop(self) -> None: ...


class AttemptFailed(Exception):
    """Raised to Celery, so that Flower shows a failure as one."""


@dataclass(frozen=True)
class Ended:
    """One attempt, as Flower shows it. This passes through Redis: ids and codes only."""

    ticket: str
    role: str
    caption: str
    has_failed: bool
    seconds: float


@dataclass
class _Held:
    attempt: Attempt
    ticket: str
    holder: asyncio.Task[None] | None = None
    task: asyncio.Task[Any] | None = None
    """The holder, once it has started and may be cancelled."""
    is_reporting: bool = False
    successor: "asyncio.Task[_Held | None] | None" = None
    started_at: float = field(default_factory=time.monotonic)
    ended: asyncio.Future[Ended] = field(default_factory=asyncio.Future)
    """Its slot is free."""

    def end(self, report: Report | None) -> None:
        if not self.ended.done():
            assignment, failure = self.attempt.assignment, report and report.failure
            outcome = "revoked" if report is None else report.failure.code if report.failure else report.outcome
            caption = f"goal {assignment.goal_id} task {assignment.task_id}: {outcome}"
            seconds = time.monotonic() - self.started_at
            self.ended.set_result(Ended(self.ticket, assignment.spec.role, caption, bool(failure), seconds))


class Host:
    def __init__(
        self,
        settings: Settings,
        handler: Handler,
        roles: list[str],
        slots: int,
        announce: Callable[[Ended], None] | None = None,
    ) -> None:
        """With `announce` a slot claims its next task along with each report, and tells of each one through it."""
        self.settings, self.handler, self._announce = settings, handler, announce
        self._streak_seconds = _STREAK_SECONDS if len(roles) == 1 else _SHARED_STREAK_SECONDS
        tracing.configure_traces(settings.trace_url, "planner" if roles == ["planner"] else "worker")
        self.name = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(3)}"
        self._held: dict[str, _Held] = {}
        self._draining = threading.Event()
        self._busy_slots = 0
        self._lone: set[str] = set()
        """The tokens of attempts that must run alone. While there is one, nothing is claimed."""
        self._api = Api(settings)
        self._link, self._publisher = Link(self._api), Publisher(broker_url(settings))
        self._cache = BlobCache(Path(tempfile.mkdtemp(prefix="goalgraph-blobs-")))
        # Model clients must not be shared between threads, so one loop owns them all.
        self._loop = uvloop.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="attempts", daemon=True).start()
        offer = self._wait(handler.start())
        self._toolsets = {
            role: digest([role, [each.model_dump() for each in tools], offer.named])[:32]
            for role, tools in offer.tools.items()
        }
        identity = Heartbeat(
            worker=self.name,
            roles=roles,
            slots=slots,
            tokens=[],
            tools=offer.tools,
            named=offer.named,
            toolsets=self._toolsets,
        )
        self._heartbeat = HeartbeatSender(self._api, identity, lambda: list(self._held), self._revoke, self._is_overdue)
        self._heartbeat.start()

    def redeem(self, role: str, ticket: str) -> str:
        """Claim a task and run it, and those that follow eagerly. Blocks the calling slot, and returns its caption."""
        return self._wait(self._redeem(role, ticket))

    def drain(self) -> None:
        """Stop claiming. Tasks finish, or hand back at their next step, or are cut off after the grace period.

        An irreversible call is waited for, up to its task's deadline: cut off, its outcome would be unknown.
        """
        if not self._draining.is_set():
            self._draining.set()
            self._heartbeat.is_leaving = True
            self._loop.call_soon_threadsafe(self._start_grace)

    def close(self) -> None:
        while self._draining.is_set() and self._held:  # Reports that have left their slots.
            time.sleep(_LOOK_SECONDS)
        self._api.closed.set()
        self._heartbeat.leave()
        self._wait(self.handler.stop())
        tracing.flush_traces()
        shutil.rmtree(self._cache.folder, ignore_errors=True)

    def _wait(self, work: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _redeem(self, role: str, ticket: str) -> str:
        while self._lone:
            await asyncio.sleep(_LOOK_SECONDS)
        self._busy_slots += 1
        try:
            eager_until = time.monotonic() + self._streak_seconds if self._announce else 0.0
            held, streak = await self._claim(role, ticket), 0
            while held is not None:
                # In a task of its own, so that a cancellation meant for it cannot reach the next.
                held.holder = asyncio.create_task(self._hold(held, eager_until))
                ended = await held.ended
                held, streak = await held.successor if held.successor else None, streak + 1
                if self._announce is not None and (held is not None or streak > 1):
                    self._announce(ended)
                elif ended.has_failed:
                    raise AttemptFailed(ended.caption)
                else:
                    return ended.caption
        finally:
            self._busy_slots -= 1
        return f"{streak} tasks in a row, each listed on its own" if streak else "no task was left for this ticket"

    async def _hold(self, held: _Held, eager_until: float) -> None:
        token = held.attempt.assignment.token
        try:
            held.end(await self._carry_out(held, eager_until) if held.attempt.is_live else None)
        except (Exception, asyncio.CancelledError) as error:
            if not held.ended.done():
                held.ended.set_exception(error)
        finally:
            held.attempt.is_live = False
            del self._held[token]
            self._lone.discard(token)

    async def _claim(self, role: str, ticket: str, *, is_eager: bool = False) -> _Held | None:
        claim = Claim(
            op="claim", role=role, ticket=ticket, worker=self.name, toolset=self._toolsets.get(role), is_eager=is_eager
        )
        for failures in count():
            if self._draining.is_set():
                break
            reply = await self._link.send_once(claim)
            if (assignment := reply.assignment) is not None:
                output = LiveOutput(assignment, self._publisher)
                self._held[assignment.token] = _Held(
                    Attempt(assignment, self.settings, self._link, self._cache, output), ticket
                )
                return self._held[assignment.token]
            if reply.verdict == "wait":
                await asyncio.sleep(_LEAVE_TICKET_SECONDS)
            if reply.verdict != "unavailable":
                break
            await asyncio.sleep(self._api.pause_seconds(failures))
        return None

    async def _carry_out(self, held: _Held, eager_until: float) -> Report | None:
        attempt, assignment = held.attempt, held.attempt.assignment
        held.task = asyncio.current_task()
        attempt.is_draining = self._draining.is_set()
        structlog.contextvars.bind_contextvars(
            goal=assignment.goal_id, task=assignment.task_id, attempt=assignment.attempt
        )
        try:
            if assignment.must_run_alone:
                await self._be_alone(assignment.token)
            with tracing.attempt_span(assignment) as span:
                report = await self._run(attempt)
                if report.failure is not None:
                    span["error.type"] = report.failure.code
        except AttemptOver:
            return None
        except asyncio.CancelledError:
            report = Report(outcome="handed_back")
        finally:
            with suppress(asyncio.CancelledError):
                await attempt.output.close()
        if not attempt.is_live:
            return None
        held.is_reporting = True
        report.steps, report.unspent = attempt.unsent_steps, attempt.unspent
        attempt.sent_index = sys.maxsize
        self._mind_memory()
        if time.monotonic() < eager_until and not self._lone and not is_retired.is_set():
            # It shares the report's request and commit, so it sees what the report makes ready.
            held.successor = asyncio.create_task(self._claim(assignment.spec.role, uuid4().hex, is_eager=True))
        with suppress(asyncio.CancelledError):
            try:
                finish = Finish(op="finish", token=assignment.token, report=report)
                if (await self._link.send_once(finish)).verdict == "unavailable":
                    if self._announce is not None:
                        held.end(report)  # Perhaps only this goal is held up, and the slot can serve another.
                    await self._link.send(finish)
            except (Refused, ValueError) as error:
                failure = Failure(code="invalid_output", message=f"the report was refused: {describe_error(error)}")
                report = Report(outcome="failed", failure=failure)
                await self._link.send(Finish(op="finish", token=assignment.token, report=report))
        return report

    async def _run(self, attempt: Attempt) -> Report:
        seconds = attempt.assignment.spec.timeout_seconds or attempt.assignment.role.timeout_seconds
        deadline = asyncio.timeout(seconds)
        try:
            async with deadline as attempt.deadline:
                return await self.handler.run(attempt)
        except HandBack as handed:
            return Report(outcome="handed_back", delay_seconds=handed.delay_seconds)
        except CallDeferred as deferred:
            return Report(outcome="deferred", deferral=deferred.deferral)
        except TaskFailed as error:
            failure = error.failure
        except AttemptOver:
            raise
        except Exception as error:
            if deadline.expired():
                # Only a task that asks for retries gets a second go at its deadline.
                fault = "passing" if attempt.assignment.spec.retries else "plan"
                message = f"the task took longer than {seconds:g} s; raise its timeout_seconds if it needs to"
                failure = Failure.model_validate({"code": "timeout", "message": message, "fault": fault})
            else:
                log.exception("the attempt crashed")
                failure = Failure(code="internal_error", message=describe_error(error), fault="passing")
        finally:
            attempt.deadline = None
        log.info("the attempt failed", code=failure.code)
        return Report(outcome="failed", failure=failure)

    async def _be_alone(self, token: str) -> None:
        self._lone.add(token)
        while self._busy_slots > len(self._lone) or token != min(self._lone):
            await asyncio.sleep(_LOOK_SECONDS)
        await self._link.send(Alone(op="alone", token=token))

    def _mind_memory(self) -> None:
        """Only after a task, so that a limit that is too low still lets work get done."""
        limit = self.settings.worker_memory_bytes
        if limit is not None and psutil.Process().memory_info().rss > limit:
            retire(f"this process holds more than worker_memory_bytes, {limit:,}")

    def _is_overdue(self) -> bool:
        return any(held.attempt.is_overdue for held in list(self._held.values()))

    def _revoke(self, token: str) -> None:
        def cancel() -> None:
            if (held := self._held.get(token)) and not held.is_reporting and held.attempt.is_live:
                held.attempt.is_live = False
                if held.task is not None:
                    held.task.cancel()

        self._loop.call_soon_threadsafe(cancel)

    def _start_grace(self) -> None:
        for held in list(self._held.values()):
            held.attempt.is_draining = True
        self._loop.call_later(self.settings.drain_seconds, self._cut_off)

    def _cut_off(self) -> None:
        for held in list(self._held.values()):
            if held.task is not None and not held.attempt.irreversible_steps:
                held.task.cancel()
        # Whoever cannot report by then leaves the task to its lease.
        self._loop.call_later(_LAST_REPORT_SECONDS, self._cut_off)
