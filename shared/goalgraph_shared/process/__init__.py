"""What every process sets up: its home, addresses, logs, broker and traces, and here the garbage collector."""

import atexit
import gc
import sys


def require_posix() -> None:
    if sys.platform == "win32":
        from goalgraph_shared.problems import InvalidInput

        raise InvalidInput("on Windows goalgraph is a client only; run the service elsewhere, and set GOALGRAPH_URL")


def relax_collector() -> None:
    """Call before the imports. It also skips the collection at exit."""
    gc.set_threshold(100_000, 20, 50)
    atexit.register(gc.freeze)


def settle_collector() -> None:
    """Call after start-up, in a process that lives long."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
