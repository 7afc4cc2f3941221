"""The sizes of the pools under `up`: as `scale` says, or following the backlog."""

import math
import os
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from typing import Self

import urllib3

from goalgraph.local.deployment import Deployment
from goalgraph.local.supervisor import Child
from goalgraph_shared.contracts.operations import PoolOrders, PoolReport, PoolState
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
    """The size that `goalgraph scale` has set, if it has set one."""
    needed_at: float = 0.0
    """The last moment at which there was work for every process."""

    @property
    def is_autoscaled(self) -> bool:
        return self.fixed is None and self.role.min_processes < (self.role.max_processes or 1)

    def decide(self, tasks: int, now: float, patience_seconds: float) -> None:
        """Grow at once for the tasks that run or could start. Shrink only after a lull."""
        if self.fixed is not None:
            self.size = self.fixed
            return
        if not self.is_autoscaled:
            self.size = self.role.min_processes
            return
        most = self.role.max_processes or 1
        needed = math.ceil(tasks / self.role.concurrency)
        needed = min(most, max(self.role.min_processes, needed))
        is_after_lull = now - self.needed_at >= patience_seconds
        if needed >= self.size or is_after_lull:
            self.size = needed
            self.needed_at = now
        self.size = min(self.size, most)


class Scaler:
    """Use it in a `with` block, inside that of a deployment that is ready."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._supervisor = deployment.supervisor
        self._pools = {
            name: Pool(deployment.settings.roles[name], needed_at=time.monotonic())
            for name, roles in deployment.pools.items()
            if roles == [name]
        }
        self._http = urllib3.PoolManager(retries=False, headers={"Authorization": f"Bearer {deployment.admin_key}"})
        self._obeyed: str | None = None
        """The version of the last orders that were carried out."""
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        self._step(0)
        self._step(0)  # The second report has the sizes that the first one led to.
        threading.Thread(target=self._step_forever, name="scaler", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed.set()
        # This ends the long poll, which `serve` would otherwise wait for when it stops.
        self._report(PoolReport(pools={}, wait_seconds=0))

    def _step_forever(self) -> None:
        wait_seconds = 0.0
        while not self._closed.is_set():
            if not self._step(wait_seconds):
                self._closed.wait(_RETRY_SECONDS)
                wait_seconds = 0
            elif any(pool.is_autoscaled for pool in self._pools.values()):
                wait_seconds = _AUTOSCALE_SECONDS
            else:
                wait_seconds = _REPORT_SECONDS

    def _step(self, wait_seconds: float) -> bool:
        """Report the pools' sizes and carry out the orders that come back. Return whether any came."""
        states = {
            role: PoolState(processes=len(self._children(role)), autoscaled=pool.is_autoscaled)
            for role, pool in self._pools.items()
        }
        orders = self._report(PoolReport(pools=states, obeyed=self._obeyed, wait_seconds=wait_seconds))
        with self._lock:
            if orders is None or self._closed.is_set():
                return False
            tasks = {each.role: each.claimable + each.running for each in orders.queues}
            busy = _process_groups(orders.busy_workers)
            for role, pool in self._pools.items():
                pool.fixed = orders.processes.get(role, pool.fixed)
                pool.decide(tasks.get(role, 0), time.monotonic(), self._deployment.settings.scale_down_seconds)
                self._resize(role, pool, busy)
        self._obeyed = orders.version
        return True

    def _report(self, report: PoolReport) -> PoolOrders | None:
        url = f"{self._deployment.addresses.url}/worker/pools"
        try:
            response = self._http.request("POST", url, json=report.model_dump(), timeout=report.wait_seconds + 5)
        except urllib3.exceptions.HTTPError:
            return None
        if response.status != 200:
            return None
        return PoolOrders.model_validate_json(response.data)

    def _children(self, role: str) -> list[Child]:
        """Return the workers of a role's pool, oldest first."""
        return [each for each in list(self._supervisor.children.values()) if each.name.startswith(f"{role}.")]

    def _resize(self, role: str, pool: Pool, busy: set[int]) -> None:
        children = self._children(role)
        taken = {child.name for child in children}
        names = (f"{role}.{number}" for number in count(1))
        free_names = (name for name in names if name not in taken)
        for name in islice(free_names, max(0, pool.size - len(children))):
            self._deployment.start_worker(name, [role])
        # Draining cuts a long call short, so idle processes go first, and autoscaling takes no others.
        leaving = [child.name for child in reversed(children) if not _is_busy(child, busy)]
        if not pool.is_autoscaled:
            leaving += [child.name for child in reversed(children) if child.name not in leaving]
        surplus = max(0, len(children) - pool.size)
        self._supervisor.retire(leaving[:surplus])


def _is_busy(child: Child, busy: set[int]) -> bool:
    process = child.process  # The supervisor's thread may clear the attribute at any moment.
    return process is not None and process.pid in busy


def _process_groups(workers: list[str]) -> set[int]:
    """Return the process groups of those workers that are on this host.

    A worker is called HOST:PID:NONCE. Under prefork the PID is that of a child of the process that was started.
    """
    groups = set()
    for name in workers:
        with suppress(ValueError, OSError, OverflowError):
            host, pid, _ = name.rsplit(":", 2)
            if host == socket.gethostname():
                groups.add(os.getpgid(int(pid)))
    return groups
