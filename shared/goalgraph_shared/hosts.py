"""Which hosts and addresses a role may fetch from. Nothing here opens a connection."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

Address = IPv4Address | IPv6Address

_ENTRY = re.compile(r"(?:\[(?P<bracketed>[^\]]+)\]|(?P<plain>[^:]+))(?::(?P<port>\d{1,5}))?")
_NAME = re.compile(r"\*|(\*\.)?[\w-]+(\.[\w-]+)*")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")  # Some versions of Python call most of it global.


def is_public(address: Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS
    embedded = _embedded_ipv4(address)
    if embedded is not None:
        return is_public(embedded)
    return address.is_global and address in _GLOBAL_UNICAST


def _embedded_ipv4(address: IPv6Address) -> IPv4Address | None:
    """Some IPv6 addresses lead to an IPv4 address that is written inside them."""
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour


@dataclass(frozen=True)
class _Rule:
    """One entry of a role's `hosts`. It has either a name or a network."""

    name: str | None = None
    network: IPv4Network | IPv6Network | None = None
    port: int | None = None

    def matches_host(self, host: str) -> bool:
        if self.name is None:
            with suppress(ValueError):
                return self.contains(ip_address(host))
            return False
        if self.name in ("*", host):
            return True
        return self.name.startswith("*.") and host.endswith(self.name.removeprefix("*"))

    def contains(self, address: Address) -> bool:
        return self.network is not None and address in self.network


def reaches_any_host(hosts: list[str]) -> bool:
    return any(_parse_rule(entry).name == "*" for entry in hosts)


@lru_cache(maxsize=1_024)
def _parse_rule(entry: str) -> _Rule:
    with suppress(ValueError):
        return _Rule(network=ip_network(entry))
    match = _ENTRY.fullmatch(entry)
    if match:
        host = match["bracketed"] or match["plain"]
        port = int(match["port"]) if match["port"] else None
        with suppress(ValueError):
            return _Rule(network=ip_network(host), port=port)
        name = _normal_name(host)
        if _NAME.fullmatch(name):
            return _Rule(name=name.encode("idna").decode(), port=port)
    raise ValueError(
        f"{entry!r} is not a host; write it as example.com, *.example.com, example.com:8443, 10.0.0.0/8 or *"
    )


def _normal_name(host: str) -> str:
    return host.lower().removesuffix(".")


def valid_hosts(entries: list[str]) -> list[str]:
    """Return the entries, or raise `ValueError` for one that is no host."""
    for entry in entries:
        _parse_rule(entry)
    return entries


class Hosts:
    """A host must be listed. An address that is not public must be listed too, whatever name led to it."""

    def __init__(self, entries: Sequence[str], port: int) -> None:
        self._rules = [rule for rule in map(_parse_rule, entries) if rule.port in (None, port)]

    def allows_name(self, host: str) -> bool:
        name = _normal_name(host)
        return any(rule.matches_host(name) for rule in self._rules)

    def allows_address(self, host: str, address: Address) -> bool:
        if is_public(address) or self._is_listed_localhost(host, address):
            return True
        return any(rule.contains(address) for rule in self._rules)

    def _is_listed_localhost(self, host: str, address: Address) -> bool:
        """Whoever lists `localhost` by name means the loopback addresses."""
        return host == "localhost" and address.is_loopback and any(rule.name == host for rule in self._rules)
