"""How many more tasks may start under the `max_running` of each role and each tenant."""

from collections import Counter
from collections.abc import Iterable, Set

from goalgraph_orchestrator.engine.records import Backlog
from goalgraph_orchestrator.store import backlog, locks
from goalgraph_orchestrator.store.backlog import Total
from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_shared.settings import Settings

_UNLIMITED = 10**9


class Capacity:
    def __init__(self, settings: Settings, totals: Iterable[Total] = ()) -> None:
        self._free_roles = {name: role.max_running for name, role in settings.roles.items() if role.max_running}
        self._free_tenants = {name: each.max_running for name, each in settings.tenants.items() if each.max_running}
        for total in totals:
            self.take(total.role, total.tenant, total.running)

    def locks_for(self, role: str, tenant: str) -> set[str]:
        """The names of the locks of the limits that a task of this role and tenant counts against."""
        names = set()
        if role in self._free_roles:
            names.add(f"role {role}")
        if tenant in self._free_tenants:
            names.add(f"tenant {tenant}")
        return names

    def keep_to(self, held_locks: set[str]) -> None:
        """Count a limit that is not locked as used up, because another replica may be using it."""
        for role in self._free_roles:
            if f"role {role}" not in held_locks:
                self._free_roles[role] = 0
        for tenant in self._free_tenants:
            if f"tenant {tenant}" not in held_locks:
                self._free_tenants[tenant] = 0

    def free(self, role: str, tenant: str) -> int:
        for_role = self._free_roles.get(role, _UNLIMITED)
        for_tenant = self._free_tenants.get(tenant, _UNLIMITED)
        return max(0, min(for_role, for_tenant))

    def take(self, role: str, tenant: str, count: int = 1) -> None:
        if role in self._free_roles:
            self._free_roles[role] -= count
        if tenant in self._free_tenants:
            self._free_tenants[tenant] -= count


def reserve(
    database: Database, connection: Connection, settings: Settings, candidates: list[Backlog], left_alone: Set[str]
) -> Capacity:
    """The capacity that is this transaction's alone.

    A limit is locked only by the claims that may use some of it, so it slows no other tenant or role.
    """
    capacity = Capacity(settings)
    limited = [each for each in candidates if capacity.locks_for(each.role, each.tenant)]
    if limited:
        capacity = Capacity(settings, backlog.totals(connection, left_alone))
    wanted_locks: set[str] = set()
    for each in limited:
        if capacity.free(each.role, each.tenant):
            wanted_locks |= capacity.locks_for(each.role, each.tenant)
    if wanted_locks:
        for name in sorted(wanted_locks):
            locks.acquire(database, connection, name)
        # Another replica may have started tasks while we waited for its locks.
        capacity = Capacity(settings, backlog.totals(connection, left_alone))
    capacity.keep_to(wanted_locks)
    return capacity


def claimable(settings: Settings, totals: list[Total]) -> Counter[str]:
    """How many tasks could start now, by role."""
    counts: Counter[str] = Counter()
    for role in {total.role for total in totals}:
        capacity = Capacity(settings, totals)
        for total in totals:
            if total.role == role:
                count = min(total.ready, capacity.free(role, total.tenant))
                capacity.take(role, total.tenant, count)
                counts[role] += count
    return counts
