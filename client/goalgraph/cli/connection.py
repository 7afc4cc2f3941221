"""The client of a command."""

import os

from goalgraph.client import Client
from goalgraph_shared.setting_sources import CLIENT_VARIABLES, PREFIX, adopt_dotenv


def connect() -> Client:
    check_environment()
    return Client()


def check_environment() -> None:
    """A misspelt variable is an error, or the command might go to another service than was meant."""
    adopt_dotenv()
    if any(name.startswith(PREFIX) and name not in CLIENT_VARIABLES for name in os.environ):
        from goalgraph_shared.settings import require_known_variables  # Slow to load.

        require_known_variables()
