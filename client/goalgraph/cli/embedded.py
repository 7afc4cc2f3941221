"""The service for one command: the one that is running, or else one that starts and stops with it."""

import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import Timeout

from goalgraph.cli.output import note
from goalgraph.client import Client
from goalgraph.service.model_progress import showing_progress
from goalgraph_shared.connection import service_key, service_url
from goalgraph_shared.home import Home
from goalgraph_shared.settings import Settings


@contextmanager
def service_for(settings: Settings, roles: Collection[str] | None) -> Iterator[Client]:
    """`roles` are the pools that an embedded service needs; None means all."""
    if url := service_url(settings):
        with showing_progress(settings.home):
            yield Client(url, service_key(settings) or "")
        return
    from goalgraph.service.deployment import Deployment
    from goalgraph.service.watchdog import run_watched

    with ExitStack() as stack:
        home = Home(settings.home)
        home.create()
        try:
            stack.enter_context(home.lock)
            home.withdraw()
        except Timeout:
            note("Another command is using the home, so this goal runs in a temporary one and is not kept.")
            settings = settings.model_copy(update={"home": Path(stack.enter_context(tempfile.TemporaryDirectory()))})
        logs = settings.home / "logs"
        shutil.rmtree(logs, ignore_errors=True)
        wanted = [name for name in settings.roles if roles is None or name in roles]
        deployment = Deployment(settings.model_copy(update={"port": 0}), wanted, log_folder=logs)
        yield stack.enter_context(run_watched(deployment))
