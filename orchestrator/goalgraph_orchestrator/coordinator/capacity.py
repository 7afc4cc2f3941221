"""Limits on how many tasks of a role, or of a tenant, run at once."""

from collections import Counter
from collections.abc import Iterable

from goalgraph_orchestrator.store.backlog import Total
from goalgraph_shared.settings import Settings

_UNLIMITED = 10**9


class Capacity:
    def __init__(self, settings: Settings, totals: Iterable[Total] = ()) -> None:
        self._free_roles = {name: role.max_running for name, role in settings.roles.items() if role.max_running}
        self._free_tenants = {name: each.max_running for name, each in settings.tenants.items() if each.max_running}
        for total in totals:
            self.take(total.role, total.tenant, total.running)

    def limits(self, role: str) -> bool:
        return role in self._free_roles or bool(self._free_tenants)

    def free(self, role: str, tenant: str) -> int:
        return max(0, min(self._free_roles.get(role, _UNLIMITED), self._free_tenants.get(tenant, _UNLIMITED)))

    def take(self, role: str, tenant: str, count: int = 1) -> None:
        if role in self._free_roles:
            self._free_roles[role] -= count
        if tenant in self._free_tenants:
            self._free_tenants[tenant] -= count


def claimable(settings: Settings, totals: list[Total]) -> Counter[str]:
    """By role, the tasks that could start now."""
    counts: Counter[str] = Counter()
    for role in {total.role for total in totals}:
        capacity = Capacity(settings, totals)
        for total in (each for each in totals if each.role == role):
            count = min(total.ready, capacity.free(role, total.tenant))
            capacity.take(role, total.tenant, count)
            counts[role] += count
    return counts
