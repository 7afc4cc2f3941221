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
# A refused key may be one that is being replaced, so that also passes.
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
        self._is_away = False
        self._quiet_until = time.monotonic() + 10  # Processes that start together are not yet worth a warning.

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
            raise self.away(f"cannot reach {url}: {error}") from None
        return self.accepted(response.status, response.data)

    def target(self) -> tuple[str, str]:
        """The coordinator's address, and the key for it."""
        if (target := self._target) is None:
            url = service_url(self.settings) or f"http://127.0.0.1:{self.settings.port}"
            target = self._target = (url.rstrip("/"), service_key(self.settings, for_work=True) or "")
        return target

    def accepted(self, status: int, body: bytes) -> bytes:
        # The coordinator's own 500 is a bug that this request meets every time. A proxy's is an outage.
        if (status >= 500 and b'"status":500' not in body) or status in _PASSING_STATUSES:
            raise self.away(f"the coordinator answered {status}: {body[:300].decode(errors='replace')}")
        self._is_away, self._quiet_until = False, 0.0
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
        failures = 0
        while True:
            try:
                return self.send_once(method, path, body, token=token)
            except Unavailable:
                if self.closed.wait(self.pause_seconds(failures)) or not is_wanted():
                    raise
                failures += 1

    def pause_seconds(self, failures: int) -> float:
        ceiling = min(1.0, self.lease_seconds / 3, _FIRST_PAUSE_SECONDS * 2.0 ** min(failures, 10))
        return random.uniform(ceiling / 2, ceiling)

    def away(self, reason: str) -> Unavailable:
        self._target = None  # The service may come back under another address or key.
        if not self._is_away and time.monotonic() >= self._quiet_until:
            self._is_away = True
            log.warning("the coordinator is away; retrying", reason=reason)
        return Unavailable(reason)
