"""One heartbeat a process renews all its leases and brings back cancellations. A sick process replaces itself."""

import os
import signal
import sys
import threading
from collections.abc import Callable

import structlog

from goalgraph_shared.contracts.protocol import Heartbeat, HeartbeatReply
from goalgraph_workers.runtime.api import Api, Refused, Unavailable

log = structlog.get_logger()

_MAX_INTERVAL_SECONDS = 1.0
_BEATS_A_LEASE = 5
_STUCK_LEASES = 2
_FIRST_PID = os.getpid()
is_retired = threading.Event()
"""This process drains, and a new one should then take its place."""


class Heart:
    """Beats on a thread of its own, so that a tool that blocks the event loop loses no lease."""

    def __init__(
        self,
        api: Api,
        identity: Heartbeat,
        held_tokens: Callable[[], list[str]],
        revoke: Callable[[str], None],
        is_overdue: Callable[[], bool],
    ) -> None:
        self._api, self._identity = api, identity
        self.is_leaving = False
        self._held_tokens, self._revoke, self._is_overdue = held_tokens, revoke, is_overdue
        self._sends_tools = True
        self._was_refused = False
        self._thread = threading.Thread(target=self._beat_forever, name="heartbeat", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def leave(self) -> None:
        self._thread.join(_MAX_INTERVAL_SECONDS)
        self._beat(leaving=True)

    def _beat_forever(self) -> None:
        beats, overdue_seconds = 0, 0.0
        while True:
            interval = min(_MAX_INTERVAL_SECONDS, self._api.lease_seconds / _BEATS_A_LEASE)
            # An idle worker has no lease to renew, so it need only show that it is there.
            if self._sends_tools or self._held_tokens() or beats % 3 == 0:
                self._beat()
            beats += 1
            # Counted in beats, so that time spent frozen is left out.
            overdue_seconds = overdue_seconds + interval if self._is_overdue() else 0.0
            if overdue_seconds > _STUCK_LEASES * self._api.lease_seconds:
                # Otherwise these beats would keep its leases alive for ever.
                log.error("an async tool blocks the event loop or ignores its deadline; this process replaces itself")
                if self.is_leaving and not is_retired.is_set():
                    os._exit(1)
                replace_process()
            if self._api.closed.wait(min(interval, 0.2) if self._sends_tools else interval):
                return

    def _beat(self, *, leaving: bool = False) -> None:
        beat = self._identity.model_copy(update={"tokens": self._held_tokens(), "leaving": leaving})
        if not self._sends_tools:
            beat.tools, beat.named = None, []
        try:
            body = self._api.send_once(
                "POST",
                "/worker/heartbeat",
                beat.model_dump_json().encode(),
                timeout_seconds=1.0 if leaving else max(1.0, self._api.lease_seconds / 3),
            )
            reply = HeartbeatReply.model_validate_json(body)
        except (Unavailable, ValueError):
            return
        except Refused as error:
            if not self._was_refused:
                log.error("the coordinator refuses this worker", reason=str(error))
            self._was_refused = True
            return
        self._sends_tools = reply.wants_tools
        self._api.lease_seconds = reply.lease_seconds
        for token in reply.revoked:
            self._revoke(token)


def retire(reason: str) -> None:
    if not is_retired.is_set():
        is_retired.set()
        log.warning(f"{reason}; it drains and replaces itself")
        os.kill(os.getpid(), signal.SIGTERM)


def replace_process() -> None:
    if os.getpid() != _FIRST_PID:
        os._exit(1)  # A child of the prefork pool, which starts another.
    os.execv(sys.executable, sys.orig_argv)
