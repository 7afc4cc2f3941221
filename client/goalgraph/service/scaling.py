"""The sizes of the pools under `up`: as `scale` says, or following the backlog."""

import math
import threading
import time
from dataclasses import dataclass
from typing import Self

import urllib3

from goalgraph.service.deployment import Deployment
from goalgraph_shared.contracts.queues import PoolOrders, PoolReport, PoolState
from goalgraph_shared.contracts.roles import Role

_AUTOSCALE_SECONDS = 1.0
_REPORT_SECONDS = 5.0
_RETRY_SECONDS = 0.25


@dataclass
class Pool:
    role: Role
    size: int = 1
    """Every pool starts with a process, which registers the role's tools for the planner."""
    fixed: int | None = None
    needed_at: float = 0.0
    """When there was last work for every process."""

    @property
    def is_autoscaled(self) -> bool:
        return self.fixed is None and self.role.min_processes < (self.role.max_processes or 0)

    def decide(self, tasks: int, now: float, patience_seconds: float) -> None:
        """Grow at once for the tasks that run or could start. Shrink only after a lull."""
        if not self.is_autoscaled:
            self.size = self.role.min_processes if self.fixed is None else self.fixed
            return
        most = self.role.max_processes or 0
        needed = min(most, max(self.role.min_processes, math.ceil(tasks / self.role.concurrency)))
        if needed >= self.size or now - self.needed_at >= patience_seconds:
            self.size, self.needed_at = needed, now
        self.size = min(self.size, most)


class Scaler:
    """Use it in a `with` block, inside that of a deployment that is ready."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment, self._supervisor = deployment, deployment.supervisor
        own = [name for name, roles in deployment.pools.items() if roles == [name]]
        self._pools = {name: Pool(deployment.settings.roles[name], needed_at=time.monotonic()) for name in own}
        self._http = urllib3.PoolManager(retries=False, headers={"Authorization": f"Bearer {deployment.admin_key}"})
        self._obeyed: str | None = None
        self._lock, self._closed = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        self._step(0)
        threading.Thread(target=self._step_forever, name="scaler", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed.set()

    def _step_forever(self) -> None:
        wait_seconds = 0.0
        while not self._closed.is_set():
            wait_seconds = self._step(wait_seconds)

    def _step(self, wait_seconds: float) -> float:
        """Report, and act on the answer. Returns how long the next report may wait for orders."""
        if (orders := self._report(wait_seconds)) is None:
            self._closed.wait(_RETRY_SECONDS)
            return 0
        tasks = {each.role: each.claimable + each.running for each in orders.queues}
        with self._lock:
            for name, pool in () if self._closed.is_set() else self._pools.items():
                pool.fixed = orders.processes.get(name, pool.fixed)
                if name in tasks or not pool.is_autoscaled:
                    pool.decide(tasks.get(name, 0), time.monotonic(), self._deployment.settings.scale_down_seconds)
                self._resize(name, pool.size)
        self._obeyed = orders.version
        return _AUTOSCALE_SECONDS if any(pool.is_autoscaled for pool in self._pools.values()) else _REPORT_SECONDS

    def _report(self, wait_seconds: float) -> PoolOrders | None:
        states = {
            name: PoolState(processes=pool.size, autoscaled=pool.is_autoscaled) for name, pool in self._pools.items()
        }
        report = PoolReport(pools=states, obeyed=self._obeyed, wait_seconds=wait_seconds)
        url = f"{self._deployment.addresses.url}/worker/pools"
        try:
            response = self._http.request("POST", url, json=report.model_dump(), timeout=wait_seconds + 10)
        except urllib3.exceptions.HTTPError:
            return None
        return PoolOrders.model_validate_json(response.data) if response.status == 200 else None

    def _resize(self, role: str, size: int) -> None:
        names = [name for name in list(self._supervisor.children) if name.rpartition(".")[0] == role]
        for number in range(len(names), size):
            self._deployment.start_worker(f"{role}.{number + 1}", [role])
        if extra := names[size:]:
            self._supervisor.retire(extra, self._deployment.grace_seconds)
