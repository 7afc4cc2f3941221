"""Where the service and its broker are, for a process that was not told."""

from urllib.parse import urlsplit

from goalgraph_shared.home import Home
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.settings import Settings


def service_url(settings: Settings) -> str | None:
    running = None if settings.url else Home(settings.home).running()
    return running.url if running else settings.url


def service_key(settings: Settings, *, for_work: bool = False) -> str | None:
    for key in (settings.api_key, settings.worker_key if for_work else None, settings.admin_key):
        if key is not None:
            return key.get_secret_value()
    # The home's key is for this machine's service, and must not travel to another's.
    is_here = settings.url is None or is_loopback(settings.url)
    return Home(settings.home).known_secret("admin.key") if is_here else None


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def broker_url(settings: Settings) -> str:
    if settings.broker_url:
        if not settings.broker_url.startswith(("redis://", "rediss://")):
            raise InvalidInput("GOALGRAPH_BROKER_URL must start with redis:// or rediss://")
        return settings.broker_url
    if running := Home(settings.home).running():
        return running.broker_url
    raise InvalidInput("no broker is set; set GOALGRAPH_BROKER_URL to a Redis, or use `goalgraph up`")
