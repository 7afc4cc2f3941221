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
    translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
    if carried := address.ipv4_mapped or address.sixtofour or translated:
        return is_public(carried)
    return address.is_global and address in _GLOBAL_UNICAST


@dataclass(frozen=True)
class _Rule:
    name: str | None = None
    network: IPv4Network | IPv6Network | None = None
    port: int | None = None

    def names(self, host: str) -> bool:
        if self.name is None:
            with suppress(ValueError):
                return self.opens(ip_address(host))
            return False
        return self.name in ("*", host) or (self.name.startswith("*.") and host.endswith(self.name[1:]))

    def opens(self, address: Address) -> bool:
        return self.network is not None and address in self.network


@lru_cache(maxsize=1_024)
def _rule(entry: str) -> _Rule:
    with suppress(ValueError):
        return _Rule(network=ip_network(entry))
    if match := _ENTRY.fullmatch(entry):
        host, port = match["bracketed"] or match["plain"], int(match["port"]) if match["port"] else None
        with suppress(ValueError):
            return _Rule(network=ip_network(host), port=port)
        if _NAME.fullmatch(name := host.lower().removesuffix(".")):
            return _Rule(name=name.encode("idna").decode(), port=port)
    raise ValueError(
        f"{entry!r} is not a host; write it as example.com, *.example.com, example.com:8443, 10.0.0.0/8 or *"
    )


def valid_hosts(entries: list[str]) -> list[str]:
    for entry in entries:
        _rule(entry)
    return entries


class Hosts:
    """A host must be listed. An address that is not public must be listed too, whatever name led to it."""

    def __init__(self, entries: Sequence[str], port: int) -> None:
        self._rules = [rule for rule in map(_rule, entries) if rule.port in (None, port)]

    def allows_name(self, host: str) -> bool:
        return any(rule.names(host.lower().removesuffix(".")) for rule in self._rules)

    def allows_address(self, host: str, address: Address) -> bool:
        if host == "localhost" and address.is_loopback and any(rule.name == host for rule in self._rules):
            return True
        return is_public(address) or any(rule.opens(address) for rule in self._rules)
