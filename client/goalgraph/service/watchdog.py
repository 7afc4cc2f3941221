"""A command that owns its service must not wait for ever for a worker that cannot run."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from goalgraph_shared.problems import InvalidInput

_CHECK_SECONDS = 0.5


@contextmanager
def interrupted_by(fault: Callable[[], str | None]) -> Iterator[None]:
    """Once `fault` names one, the main thread unwinds as on Ctrl-C, and `InvalidInput` comes out."""
    found: list[str] = []
    done, main = threading.Event(), threading.get_ident()

    def watch() -> None:
        while not found and not done.wait(_CHECK_SECONDS):
            if (reason := fault()) is not None:
                found.append(reason)
                # Not SIGINT, which a command that runs in the background ignores.
                signal.pthread_kill(main, signal.SIGUSR1)

    earlier = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    watcher = threading.Thread(target=watch, name="watchdog", daemon=True)
    watcher.start()
    try:
        yield
    except KeyboardInterrupt:
        if found:
            raise InvalidInput(found[0]) from None
        raise
    finally:
        done.set()
        watcher.join()
        signal.signal(signal.SIGUSR1, earlier)
