"""HTTP from a worker to the coordinator. Every request is safe to repeat, so each is repeated until it arrives."""

import random
import threading
import time
from collections.abc import Callable

import structlog
import urllib3

from goalgraph_shared.process.addresses import service_key, service_url
from goalgraph_shared.settings import Settings

log = structlog.get_logger()

_FIRST_PAUSE_SECONDS = 0.05
REQUEST_TIMEOUT_SECONDS = 30.0
_STARTUP_QUIET_SECONDS = 10  # When processes start together, a missing coordinator is not yet worth a warning.
# A 401 counts as passing, because the refused key may be one that is being replaced.
_PASSING_STATUSES = frozenset({401, 408, 429})


class Unavailable(Exception):
    """The request may or may not have been carried out."""


class Refused(Exception):
    """The coordinator will never accept this request."""


class Api:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.lease_seconds = settings.lease_seconds
        self.closed = threading.Event()
        self._pool = urllib3.PoolManager(maxsize=16, retries=False)
        self._target: tuple[str, str] | None = None
        self._has_warned = False
        self._quiet_until = time.monotonic() + _STARTUP_QUIET_SECONDS

    def send_once(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        *,
        token: str | None = None,
        timeout_seconds: float = REQUEST_TIMEOUT_SECONDS,
    ) -> bytes:
        url, key = self.target()
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        if token is not None:
            headers["Attempt-Token"] = token
        try:
            response = self._pool.request(
                method, url + path, body=body, headers=headers, timeout=timeout_seconds, redirect=False
            )
        except urllib3.exceptions.HTTPError as error:
            raise self.note_outage(f"cannot reach {url}: {error}") from None
        return self.read_reply(response.status, response.data)

    def target(self) -> tuple[str, str]:
        """Return the coordinator's address and the key for it."""
        target = self._target  # Another thread may clear the attribute at any time.
        if target is None:
            url = service_url(self.settings) or f"http://127.0.0.1:{self.settings.port}"
            key = service_key(self.settings, for_work=True) or ""
            target = (url.rstrip("/"), key)
            self._target = target
        return target

    def read_reply(self, status: int, body: bytes) -> bytes:
        """Return the body of a successful reply. Any other reply raises `Unavailable` or `Refused`."""
        if _is_passing(status, body):
            raise self.note_outage(f"the coordinator answered {status}: {body[:300].decode(errors='replace')}")
        self._has_warned = False
        self._quiet_until = 0.0
        if status >= 300:
            raise Refused(body[:2_000].decode(errors="replace"))
        return body

    def send(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        *,
        token: str | None = None,
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> bytes:
        """Repeat a request until it arrives, the API is closed, or the answer is no longer wanted."""
        failures = 0
        while True:
            try:
                return self.send_once(method, path, body, token=token)
            except Unavailable:
                is_closed = self.closed.wait(self.pause_seconds(failures))
                if is_closed or not is_wanted():
                    raise
                failures += 1

    def pause_seconds(self, failures: int) -> float:
        """The pause doubles with each failure, but stays well within a lease."""
        doubled = _FIRST_PAUSE_SECONDS * 2.0 ** min(failures, 10)
        ceiling = min(1.0, self.lease_seconds / 3, doubled)
        return random.uniform(ceiling / 2, ceiling)

    def note_outage(self, reason: str) -> Unavailable:
        """Note that the coordinator is away, with one warning for each outage, and return the error to raise."""
        self._target = None  # The service may come back under another address or key.
        if not self._has_warned and time.monotonic() >= self._quiet_until:
            self._has_warned = True
            log.warning("the coordinator is away; retrying", reason=reason)
        return Unavailable(reason)


def _is_passing(status: int, body: bytes) -> bool:
    if status < 500:
        return status in _PASSING_STATUSES
    # The coordinator's own 500 is a bug that this request would meet every time. A proxy's 500 is an outage.
    return b'"status":500' not in body
