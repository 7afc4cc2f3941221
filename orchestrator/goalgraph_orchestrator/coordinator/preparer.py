"""Runs preparations beside the coordinator, and hands their outcomes back to it."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import structlog

from goalgraph_orchestrator.coordinator.batch import Committed
from goalgraph_orchestrator.coordinator.commands import SystemChange
from goalgraph_orchestrator.coordinator.commit import Coordinator
from goalgraph_orchestrator.coordinator.committer import Committer
from goalgraph_orchestrator.engine.flow import prepared
from goalgraph_orchestrator.engine.preparations import Preparation, Prepared
from goalgraph_orchestrator.errors import StoreUnavailable
from goalgraph_orchestrator.preparing import prepare
from goalgraph_orchestrator.provenance.earlier import EarlierGoals
from goalgraph_orchestrator.store.blobs import BlobStore
from goalgraph_shared.contracts.outcome import Failure
from goalgraph_shared.plans.expressions import EvaluatorLost
from goalgraph_shared.text import describe_error

log = structlog.get_logger()
_THREADS_A_TENANT = 3


class Preparer:
    def __init__(self, commits: Committer, blobs: BlobStore, coordinator: Coordinator) -> None:
        self._commits = commits
        self._blobs = blobs
        self._limits = coordinator.settings.limits
        self._earlier = EarlierGoals(coordinator.database, coordinator.world)
        self._pools: dict[str, ThreadPoolExecutor] = {}
        self._waiting: dict[str, dict[tuple[str, int], Preparation]] = {}
        """Each goal's preparations, of which the first is under way."""
        self._lock = threading.Lock()

    def on_commit(self, committed: Sequence[Committed]) -> None:
        for each in committed:
            if each.goal.ended_at and each.goal.id in self._waiting:
                with self._lock:
                    self._waiting.get(each.goal.id, {}).clear()
            for job in each.outbox.preparations:
                self._add(job)

    def close(self) -> None:
        for pool in list(self._pools.values()):
            pool.shutdown(wait=False, cancel_futures=True)

    def _add(self, job: Preparation) -> None:
        with self._lock:
            if job.goal_id in self._waiting:
                self._waiting[job.goal_id].setdefault((job.task, job.number), job)
            else:
                self._waiting[job.goal_id] = {(job.task, job.number): job}
                self._queue(job)

    def _queue(self, job: Preparation) -> None:
        """Each tenant has threads of its own, on which its goals take turns."""
        if job.tenant not in self._pools:
            self._pools[job.tenant] = ThreadPoolExecutor(_THREADS_A_TENANT, thread_name_prefix="prepare")
        self._pools[job.tenant].submit(self._run_and_queue_next, job)

    def _run_and_queue_next(self, job: Preparation) -> None:
        self._run(job)
        with self._lock:
            waiting = self._waiting[job.goal_id]
            waiting.pop((job.task, job.number), None)
            if waiting:
                self._queue(next(iter(waiting.values())))
            else:
                del self._waiting[job.goal_id]

    def _run(self, job: Preparation) -> None:
        try:
            storage = self._blobs.of(job.tenant)
            outcome = self._earlier.with_reuse(job, prepare(job, storage, self._limits), storage)
        except (StoreUnavailable, EvaluatorLost) as error:
            log.warning("a preparation will be tried again", goal=job.goal_id, task=job.task, reason=str(error))
            return
        except Exception as error:
            log.exception("a preparation crashed", goal=job.goal_id, task=job.task)
            outcome = Prepared(failure=Failure(code="internal_error", message=describe_error(error), fault="final"))
        self._commits.submit([SystemChange(job.goal_id, partial(prepared, job=job, outcome=outcome))])
