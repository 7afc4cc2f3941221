"""What every process sets up: its home, addresses, logs, broker and traces, and here the garbage collector."""

import atexit
import gc
import sys


def require_posix() -> None:
    if sys.platform == "win32":
        from goalgraph_shared.problems import InvalidInput

        raise InvalidInput("on Windows goalgraph is a client only; run the service elsewhere, and set GOALGRAPH_URL")


def relax_collector() -> None:
    """Collect garbage rarely, and not at all at exit. Call this before the imports, which make many objects."""
    gc.set_threshold(100_000, 20, 50)
    atexit.register(gc.freeze)


def settle_collector() -> None:
    """Leave the objects made so far out of all collections. A long-lived process calls this after start-up."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
