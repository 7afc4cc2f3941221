"""Where the service and its broker are, for a process that was not told, and listening on a port."""

import socket
from ipaddress import ip_address
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.process.home import Home

if TYPE_CHECKING:
    from goalgraph_shared.setting_sources import ClientSettings
    from goalgraph_shared.settings import Settings


def service_url(settings: "Settings | ClientSettings") -> str | None:
    running = None if settings.url else Home(settings.home).running()
    return running.url if running else settings.url


def service_key(settings: "Settings | ClientSettings", *, for_work: bool = False) -> str | None:
    for key in (settings.api_key, settings.worker_key if for_work else None, settings.admin_key):
        if key is not None:
            return key.get_secret_value()
    # The home's key is for this machine's service, and must not travel to another's.
    is_here = settings.url is None or is_loopback(settings.url)
    return Home(settings.home).known_secret("admin.key") if is_here else None


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified  # Servers print 0.0.0.0, and people copy it.


def broker_url(settings: "Settings") -> str:
    if settings.broker_url:
        if not settings.broker_url.startswith(("redis://", "rediss://")):
            raise InvalidInput("GOALGRAPH_BROKER_URL must start with redis:// or rediss://")
        return _verifying(settings.broker_url)
    if running := Home(settings.home).running():
        return running.broker_url
    raise InvalidInput("no broker is set; set GOALGRAPH_BROKER_URL to a Redis, or use `goalgraph up`")


def _verifying(url: str) -> str:
    """Left to itself, Celery takes any certificate."""
    address = urlsplit(url)
    if address.scheme != "rediss" or "ssl_cert_reqs=" in address.query:
        return url
    return address._replace(query="&".join(filter(None, [address.query, "ssl_cert_reqs=required"]))).geturl()


def listen(host: str, port: int, flag: str) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2_048
        )
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (")[0].lower()
        raise InvalidInput(f"cannot listen on port {port} of {host}: {reason}; choose another with {flag}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def available_port(host: str = "127.0.0.1", wanted: int = 0, flag: str = "--port") -> int:
    """The wanted port if it is free, or any free one for 0."""
    with listen(host, wanted, flag) as listener:
        if not wanted:
            # A closed connection lingers on the port, so the system gives it to no one else before a server binds it.
            with socket.create_connection(listener.getsockname()[:2]):
                listener.accept()[0].close()
        return int(listener.getsockname()[1])
