"""Which of the two distributions is installed.

`goalgraph` is the whole product. `goalgraph-client` is this package and the shared one, with only the libraries that
it takes to talk to a service.
"""

from functools import cache
from importlib.util import find_spec

HOW_TO_GET_THE_SERVER = "install goalgraph in place of goalgraph-client, with `pip install .` in a clone of goalgraph"


@cache
def has_server() -> bool:
    """The settings and the full checks of a plan come with the server too, because they need its libraries."""
    return find_spec("goalgraph_orchestrator") is not None


def distribution_name() -> str:
    if has_server():
        return "goalgraph"
    return "goalgraph-client"


def needs_server(what: str) -> str:
    return f"{what} needs the server, and only the client is installed; {HOW_TO_GET_THE_SERVER}"
