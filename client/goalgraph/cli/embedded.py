"""The service for one command: the one that is running, or else one that starts and stops with it."""

import math
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import Timeout

from goalgraph.cli.connection import PrivateClient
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
_DRAIN_SECONDS = 0.5
_EXIT_CODE_OF_SIGNALS = 128


@contextmanager
def service_for(settings: Settings, roles: Collection[str] | None, *, needs_home: bool = True) -> Iterator[Client]:
    """`roles` are the pools that an embedded service needs, and None means all of them."""
    with ExitStack() as stack:
        url = service_url(settings)
        if url is None and not _take_home(settings, stack):
            if needs_home:
                url = _wait_for_home(settings, stack)
            else:
                note("Another command is using the home, so this goal runs in a temporary one and is not kept.")
                folder = stack.enter_context(tempfile.TemporaryDirectory())
                settings = settings.model_copy(update={"home": Path(folder)})
        if url is None:
            yield stack.enter_context(run_watched(_deployment_for(settings, roles)))
        else:
            stack.enter_context(showing_progress(settings.home))
            yield Client(url, service_key(settings) or "")


def _take_home(settings: Settings, stack: ExitStack) -> bool:
    home = Home(settings.home)
    home.create()
    try:
        stack.enter_context(home.lock)
    except Timeout:
        return False
    home.withdraw()
    return True


def _wait_for_home(settings: Settings, stack: ExitStack) -> str | None:
    """Returns None once this command has the home, or the service's address if `up` has taken it instead."""
    note("Another command is using the home, so this one waits for it to end. Under `goalgraph up` they run together.")
    while not _take_home(settings, stack):
        if url := service_url(settings):
            return url
        time.sleep(_CHECK_SECONDS)
    return None


def _deployment_for(settings: Settings, roles: Collection[str] | None) -> "Deployment":
    from goalgraph.local.deployment import Deployment  # A command that finds a service starts sooner without it.

    logs = settings.home / "logs"
    shutil.rmtree(logs, ignore_errors=True)
    wanted = [name for name in settings.roles if roles is None or name in roles]
    return Deployment(settings.model_copy(update={"port": 0}), wanted, log_folder=logs)


@contextmanager
def run_watched(deployment: "Deployment") -> Iterator[Client]:
    """Start the deployment as a private service, and give its admin's client. It stops with the block."""
    deployment.grace_seconds = _STOP_SECONDS
    deployment.server_arguments = ["--private"]
    deployment.worker_environment["GOALGRAPH_DRAIN_SECONDS"] = str(_DRAIN_SECONDS)
    with _exiting_on_termination(), deployment:
        try:
            with (
                _interrupted_by(deployment.child_fault),
                PrivateClient(deployment.addresses.url, deployment.admin_key) as client,
            ):
                yield client
        finally:
            if deployment.child_fault() is None:
                _drain_workers(deployment)


def _drain_workers(deployment: "Deployment") -> None:
    """A worker cuts off its other work at once, and bounds its own wait for irreversible calls and undos."""
    message = "Waiting for the calls that must not be cut off. Press Ctrl-C again to stop without their outcome."
    reminder = threading.Timer(_STOP_SECONDS, note, [message])
    reminder.start()
    try:
        deployment.supervisor.stop(deployment.workers, math.inf)
    finally:
        reminder.cancel()


@contextmanager
def _exiting_on_termination() -> Iterator[None]:
    """A command that is told to end, or loses its terminal, still stops its service in order."""

    def exit_in_order(number: int, _: object) -> None:
        raise SystemExit(_EXIT_CODE_OF_SIGNALS + number)

    fatal = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) is signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, exit_in_order)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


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
                # The command may go on to wait for an undo that no worker can run, and is then interrupted again.
                done.wait(_STOP_SECONDS)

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
