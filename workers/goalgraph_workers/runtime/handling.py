"""Running a handler on one attempt under its deadline, and turning every way in which that can end into a report."""

import asyncio
from dataclasses import dataclass, field
from typing import Protocol

import structlog

from goalgraph_shared.contracts.outcome import Failure, TaskFailed
from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.contracts.work import Report
from goalgraph_shared.text import describe_error
from goalgraph_workers.runtime.attempt import Attempt, AttemptOver, CallDeferred, HandBack

log = structlog.get_logger()


@dataclass(frozen=True)
class Offer:
    tools: dict[str, list[ToolInfo]]
    """The tools of each role."""
    named: list[str] = field(default_factory=list)
    """Every tool that the process has or is configured for."""


class Handler(Protocol):
    """What a kind of worker does with an attempt."""

    async def start(self) -> Offer:
        """Sets up, once a process, and describes each role's tools."""

    async def run(self, attempt: Attempt) -> Report: ...

    async def stop(self) -> None: ...


async def handle(handler: Handler, attempt: Attempt) -> Report:
    """Raises `AttemptOver` if there is nothing to report."""
    assignment = attempt.assignment
    seconds = assignment.spec.timeout_seconds or assignment.role.timeout_seconds
    deadline = asyncio.timeout(seconds)
    try:
        async with deadline as attempt.deadline:
            return await handler.run(attempt)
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
            failure = _timed_out(attempt, seconds)
        else:
            log.exception("the attempt crashed")
            failure = Failure(code="internal_error", message=describe_error(error), fault="passing")
    finally:
        attempt.deadline = None
    log.info("the attempt failed", code=failure.code)
    return Report(outcome="failed", failure=failure)


def _timed_out(attempt: Attempt, seconds: float) -> Failure:
    message = f"the task took longer than {seconds:g} s; raise its timeout_seconds if it needs to"
    # Only a task that asks for retries gets a second go at its deadline.
    if attempt.assignment.spec.retries:
        return Failure(code="timeout", message=message, fault="passing")
    return Failure(code="timeout", message=message, fault="plan")
