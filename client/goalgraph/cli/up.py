"""`up`: the whole service on one machine."""

import signal
import threading

from filelock import Timeout

from goalgraph.cli.administration import describe_hold, prepare_database
from goalgraph.cli.processes import Pool, Restored
from goalgraph.cli.terminal import note, say
from goalgraph.client import Client
from goalgraph.local.deployment import Deployment, sign_in_link
from goalgraph.local.flower import USER, flower_password
from goalgraph.local.scaler import Scaler
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.process import require_posix
from goalgraph_shared.process.home import Home
from goalgraph_shared.settings import load_settings


def up(
    *,
    port: int | None = None,
    flower_port: int | None = None,
    no_flower: bool = False,
    pool: Pool = "threads",
    restored: Restored = False,
) -> None:
    """Run the whole service on this machine, with every configured role.

    Args:
        port: Of the API and the dashboard. Default: 8750.
        flower_port: Default: 5555.
        no_flower: Do not start Flower.
    """
    require_posix()
    settings = load_settings(port=port, flower_port=flower_port)
    home = Home(settings.home)
    home.create()
    try:
        home.lock.acquire(timeout=1)
    except Timeout:
        raise InvalidInput(f"another `up` or `run` is using {settings.home}; stop it, or set GOALGRAPH_HOME") from None
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.default_int_handler)
    try:
        if restored:
            # `serve` does not get the flag, because it would begin the hold anew each time that it is restarted.
            prepare_database(settings, is_restored=True)
        deployment = Deployment(settings, list(settings.roles), with_flower=not no_flower)
        if pool != "threads":
            deployment.worker_arguments = ["--pool", pool]
        home.announce(deployment.addresses)
        with deployment, Scaler(deployment):
            _greet(deployment)
            try:
                threading.Event().wait()
            finally:
                note(f"Stopping. Running tasks get {settings.drain_seconds:g} s; press Ctrl-C again to end them now.")
    except KeyboardInterrupt:
        note("Stopped.")
    finally:
        home.withdraw()


def _greet(deployment: Deployment) -> None:
    settings = deployment.settings
    addresses = deployment.addresses
    key = "GOALGRAPH_ADMIN_KEY" if settings.admin_key else settings.home / "admin.key"
    say(f"Open:    {sign_in_link(addresses.url, deployment.admin_key)}  (the dashboard; this link signs in once)")
    say(f"API:     {addresses.url}  (key: {key})")
    if addresses.flower_url:
        flower_password(settings)  # This writes the file that the next line names.
        password = "GOALGRAPH_FLOWER_PASSWORD" if settings.flower_password else settings.home / "flower.password"
        say(f"Flower:  {addresses.flower_url}  (user: {USER}, password: {password})")
    say(f"Roles:   {', '.join(deployment.pools)}")
    if deployment.broker is not None and deployment.broker.is_stand_in:
        note("No Redis was found, so the broker is a stand-in for trying out. For real use, set GOALGRAPH_BROKER_URL.")
    with Client(addresses.url, deployment.admin_key) as client:
        hold = client.hold()
    if hold.is_active:
        say(f"Hold:    {describe_hold(hold)}")
    say("Ready. Press Ctrl-C to stop.")
