"""How a command finds its service."""

import os
from collections.abc import Collection
from contextlib import AbstractContextManager

from goalgraph.client import Client
from goalgraph.installation import has_server
from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.setting_sources import CLIENT_VARIABLES, PREFIX, adopt_dotenv


class PrivateClient(Client):
    """A client of a service that starts and stops with the command, and carries on only the command's goals."""


def connect() -> Client:
    """Return a client of the service that is running."""
    check_environment()
    return Client()


def connect_or_start(roles: Collection[str] | None = (), *, needs_home: bool = True) -> AbstractContextManager[Client]:
    """Give a client of the service that is running, or else of one that starts and stops with the block.

    `roles` are the pools that such a service needs, and None means all of them. If another command has the home,
    this one waits for it or, without `needs_home`, works in a temporary one.
    """
    if not has_server():
        return connect()
    from goalgraph.cli.embedded import service_for
    from goalgraph_shared.settings import load_settings

    return service_for(load_settings(), roles, needs_home=needs_home)


def configured_limits() -> Limits:
    if not has_server():
        return Limits()
    from goalgraph_shared.settings import load_settings

    return load_settings().limits


def check_environment() -> None:
    """A misspelt variable is an error, or the command might go to another service than was meant."""
    adopt_dotenv()
    if not has_server():
        # Only the server knows the names of all the settings.
        return
    if any(name.startswith(PREFIX) and name not in CLIENT_VARIABLES for name in os.environ):
        from goalgraph_shared.settings import require_known_variables  # The settings are slow to load.

        require_known_variables()
