"""Runs preparations beside the coordinator, and hands their outcomes back to it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import structlog

from goalgraph_orchestrator.coordinator.commit import Change, Committed, Coordinator, GroupCommit
from goalgraph_orchestrator.engine.flow import prepared
from goalgraph_orchestrator.engine.preparations import Preparation, Prepared, prepare
from goalgraph_orchestrator.errors import StoreUnavailable
from goalgraph_orchestrator.provenance.earlier import EarlierGoals
from goalgraph_orchestrator.store.blobs import BlobStore
from goalgraph_shared.contracts.outcome import Failure
from goalgraph_shared.text import describe_error

log = structlog.get_logger()


class Preparer:
    def __init__(self, commits: GroupCommit, blobs: BlobStore, coordinator: Coordinator) -> None:
        self._commits, self._blobs, self._limits = commits, blobs, coordinator.settings.limits
        self._earlier = EarlierGoals(coordinator.database, coordinator.world)
        self._pool = ThreadPoolExecutor(4, thread_name_prefix="prepare")
        self._under_way: set[tuple[str, str, int]] = set()

    def on_commit(self, committed: Sequence[Committed]) -> None:
        for each in committed:
            for job in each.outbox.preparations:
                if (key := (job.goal_id, job.task, job.number)) not in self._under_way:
                    self._under_way.add(key)
                    self._pool.submit(self._run, job).add_done_callback(partial(self._forget, key))

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _forget(self, key: tuple[str, str, int], _: object) -> None:
        self._under_way.discard(key)

    def _run(self, job: Preparation) -> None:
        try:
            storage = self._blobs.of(job.tenant)
            outcome = self._earlier.with_verdict(job, prepare(job, storage, self._limits), storage)
        except StoreUnavailable as error:
            log.warning("a preparation will be tried again", goal=job.goal_id, task=job.task, reason=str(error))
            return
        except Exception as error:
            log.exception("a preparation crashed", goal=job.goal_id, task=job.task)
            outcome = Prepared(failure=Failure(code="internal_error", message=describe_error(error), fault="final"))
        self._commits.submit([Change(job.goal_id, partial(prepared, job=job, outcome=outcome))])
