"""Listening on a port, with a clear error if it is taken."""

import socket

from goalgraph_shared.problems import InvalidInput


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
        return int(listener.getsockname()[1])
