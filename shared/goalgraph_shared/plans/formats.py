"""The values of `format` that are checked: those that Pydantic writes into a schema, as Pydantic reads them back.

So data that fits a type's schema can be made into that type. Any other format is only a description.
"""

import ipaddress
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from fractions import Fraction
from functools import cache, partial
from typing import Any, NamedTuple
from uuid import UUID

import pydantic
from jsonschema import FormatChecker
from pydantic_core import MultiHostUrl

from goalgraph_shared.plans.patterns import PatternFault, search

_DAY = r"\d{4}-\d\d-\d\d"
_MAIL_ADDRESS = r'[^\s@<>()\[\],;:."]++(\.[^\s@<>()\[\],;:."]++)*+@[\w-]++(\.[\w-]++)++'


class _Format(NamedTuple):
    kind: Any
    example: str
    form: str = ".*"
    """A pattern for what the type alone would let through, such as a count of seconds for a date."""


_FORMATS = {
    "date": _Format(date, "2027-03-31", _DAY),
    "date-time": _Format(datetime, "2027-03-31T14:30:00Z", _DAY + ".*"),
    "time": _Format(time, "14:30:00", r"\d\d:.*"),
    "duration": _Format(timedelta, "P1DT2H"),
    "email": _Format(str, "ada@example.com", _MAIL_ADDRESS),
    "name-email": _Format(str, "Ada <ada@example.com>", rf"[^<>]*+<{_MAIL_ADDRESS}>|{_MAIL_ADDRESS}"),
    "uri": _Format(pydantic.AnyUrl, "https://example.com/page"),
    "multi-host-uri": _Format(MultiHostUrl, "postgres://one,two/shop"),
    "uuid": _Format(UUID, "1b4e28ba-2fa1-41d2-883f-0016d3cca427"),
    "uuid1": _Format(pydantic.UUID1, "1b4e28ba-2fa1-11d2-883f-0016d3cca427"),
    "uuid3": _Format(pydantic.UUID3, "1b4e28ba-2fa1-31d2-883f-0016d3cca427"),
    "uuid4": _Format(pydantic.UUID4, "1b4e28ba-2fa1-41d2-883f-0016d3cca427"),
    "uuid5": _Format(pydantic.UUID5, "1b4e28ba-2fa1-51d2-883f-0016d3cca427"),
    "uuid6": _Format(pydantic.UUID6, "1b4e28ba-2fa1-61d2-883f-0016d3cca427"),
    "uuid7": _Format(pydantic.UUID7, "1b4e28ba-2fa1-71d2-883f-0016d3cca427"),
    "uuid8": _Format(pydantic.UUID8, "1b4e28ba-2fa1-81d2-883f-0016d3cca427"),
    "ipv4": _Format(ipaddress.IPv4Address, "192.0.2.1"),
    "ipv6": _Format(ipaddress.IPv6Address, "2001:db8::1"),
    "ipvanyaddress": _Format(pydantic.IPvAnyAddress, "192.0.2.1"),
    "ipv4network": _Format(ipaddress.IPv4Network, "192.0.2.0/24"),
    "ipv6network": _Format(ipaddress.IPv6Network, "2001:db8::/32"),
    "ipvanynetwork": _Format(pydantic.IPvAnyNetwork, "192.0.2.0/24"),
    "ipv4interface": _Format(ipaddress.IPv4Interface, "192.0.2.1/24"),
    "ipv6interface": _Format(ipaddress.IPv6Interface, "2001:db8::1/32"),
    "ipvanyinterface": _Format(pydantic.IPvAnyInterface, "192.0.2.1/24"),
    "base64": _Format(pydantic.Base64Bytes, "aGk="),
    "base64url": _Format(str, "aGk=", r"[\w+/-]*+={0,2}"),
    # A long exponent would be written out in full.
    "fraction": _Format(Fraction, "3/4", r"[^eE]*+([eE][+-]?\d{1,3})?"),
}


def example_of(name: str) -> str | None:
    if name not in _FORMATS:
        return None
    return _FORMATS[name].example


def is_pattern(value: object) -> bool:
    if isinstance(value, str):
        search(value, "")  # A pattern that cannot be used raises `PatternFault`.
    return True


@cache
def format_checker() -> FormatChecker:
    checker = FormatChecker(formats=())
    checker.checks("regex", raises=PatternFault)(is_pattern)
    for name in _FORMATS:
        checker.checks(name, raises=(ValueError, ZeroDivisionError))(partial(_fits, name))
    return checker


def _fits(name: str, value: object) -> bool:
    if not isinstance(value, str):
        return True
    if not re.fullmatch(_FORMATS[name].form, value, re.DOTALL):
        return False
    _parser(name)(value)
    return True


@cache
def _parser(name: str) -> Callable[[str], Any]:
    return pydantic.TypeAdapter(_FORMATS[name].kind).validate_python
