"""The service for one command: the one that is running, or else one that starts and stops with it."""

import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import Timeout

from goalgraph.cli.terminal import note
from goalgraph.client import Client
from goalgraph.local.model_gate import showing_progress
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.process.addresses import service_key, service_url
from goalgraph_shared.process.home import Home
from goalgraph_shared.settings import Settings

if TYPE_CHECKING:
    from goalgraph.local.deployment import Deployment

_CHECK_SECONDS = 0.5
_STOP_SECONDS = 3.0


@contextmanager
def service_for(settings: Settings, roles: Collection[str] | None) -> Iterator[Client]:
    """`roles` are the pools that an embedded service needs, and None means all of them."""
    if url := service_url(settings):
        with showing_progress(settings.home):
            yield Client(url, service_key(settings) or "")
        return
    from goalgraph.local.deployment import Deployment  # A command that finds a service starts sooner without it.

    with ExitStack() as stack:
        home = Home(settings.home)
        home.create()
        try:
            stack.enter_context(home.lock)
            home.withdraw()
        except Timeout:
            note("Another command is using the home, so this goal runs in a temporary one and is not kept.")
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            settings = settings.model_copy(update={"home": Path(folder)})
        logs = settings.home / "logs"
        shutil.rmtree(logs, ignore_errors=True)
        wanted = [name for name in settings.roles if roles is None or name in roles]
        deployment = Deployment(settings.model_copy(update={"port": 0}), wanted, log_folder=logs)
        yield stack.enter_context(run_watched(deployment))


@contextmanager
def run_watched(deployment: "Deployment") -> Iterator[Client]:
    """Start the deployment and give its admin's client. It stops with the block, and waits little for its tasks."""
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
    done = threading.Event()
    main_thread = threading.get_ident()

    def watch() -> None:
        while not done.wait(_CHECK_SECONDS):
            reason = fault()
            if reason is not None:
                found.append(reason)
                # SIGINT would not do, because a command that runs in the background ignores it.
                signal.pthread_kill(main_thread, signal.SIGUSR1)
                return

    earlier_handler = signal.signal(signal.SIGUSR1, signal.default_int_handler)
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
        signal.signal(signal.SIGUSR1, earlier_handler)
