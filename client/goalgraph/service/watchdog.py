"""A command that owns its service must not wait for ever for a worker that cannot run."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from goalgraph.client import Client
from goalgraph.service.deployment import Deployment
from goalgraph_shared.problems import InvalidInput

_CHECK_SECONDS = 0.5
_STOP_SECONDS = 3.0


@contextmanager
def run_watched(deployment: Deployment) -> Iterator[Client]:
    """Start it, and give its admin's client. It stops with the block, without waiting long for its tasks."""
    deployment.grace_seconds = _STOP_SECONDS
    with (
        deployment,
        _interrupted_by(deployment.child_fault),
        Client(deployment.addresses.url, deployment.admin_key) as client,
    ):
        yield client


@contextmanager
def _interrupted_by(fault: Callable[[], str | None]) -> Iterator[None]:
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
