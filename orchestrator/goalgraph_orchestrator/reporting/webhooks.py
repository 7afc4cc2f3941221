"""Webhooks: queued in the transaction that ends a goal or makes it wait, and sent at least once."""

import asyncio
import base64
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any, NamedTuple

import httpx2
import structlog
from standardwebhooks import Webhook as Signer
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from goalgraph_orchestrator.coordinator.batch import Committed
from goalgraph_orchestrator.engine.records import EffectRecord, EventRecord
from goalgraph_orchestrator.errors import StoreUnavailable
from goalgraph_orchestrator.reporting.metrics import Metrics
from goalgraph_orchestrator.store import deliveries
from goalgraph_orchestrator.store.database import Connection, Database
from goalgraph_orchestrator.store.deliveries import Delivery
from goalgraph_shared.jsondata import encode
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.settings import DEFAULT_TENANT, Settings
from goalgraph_shared.settings.tables import Webhook

log = structlog.get_logger()

PAUSES_SECONDS = (1, 5, 30, 300, 1_800, 7_200, 18_000, 36_000, 50_400, 72_000, 86_400)
_TIMEOUT_SECONDS = 10.0
_LEASE_SECONDS = 30.0
_POLL_SECONDS = 1.0
_AT_ONCE = 32
_MIN_SECRET_BYTES = 24


class _Fault(NamedTuple):
    reason: str
    is_final: bool = False
    retry_after_seconds: float = 0.0


def signer_of(name: str, settings: Settings) -> Signer:
    """Refuses a webhook that could not work."""
    webhook = settings.webhooks[name]
    tenants = {DEFAULT_TENANT, *settings.tenants}
    if webhook.tenant not in tenants:
        raise InvalidInput(f"webhooks.{name}.tenant: {unknown('tenant', webhook.tenant, tenants)}")
    secret = _decoded_secret(webhook)
    if len(secret) >= _MIN_SECRET_BYTES:
        return Signer(secret)
    raise InvalidInput(
        f"the webhook {name!r} needs a secret of at least {_MIN_SECRET_BYTES} bytes in base64; make one with "
        f"`echo whsec_$(openssl rand -base64 32)`, and set GOALGRAPH_WEBHOOKS__{name.upper()}__SECRET"
    )


def _decoded_secret(webhook: Webhook) -> bytes:
    """A secret that is missing, or is not base64, counts as empty. Its padding may be left off."""
    if webhook.secret is None:
        return b""
    text = webhook.secret.get_secret_value().removeprefix("whsec_").rstrip("=")
    padding = "=" * (-len(text) % 4)
    try:
        return base64.b64decode(text + padding, validate=True)
    except ValueError:
        return b""


class Sender:
    """Serves one webhook, so that a dead one holds up no other. Create it on the API's event loop."""

    def __init__(self, name: str, settings: Settings, database: Database, metrics: Metrics) -> None:
        self._name = name
        self._database = database
        self._metrics = metrics
        self._webhook: Webhook = settings.webhooks[name]
        self._signer = signer_of(name, settings)
        self._loop = asyncio.get_running_loop()
        self._has_news = asyncio.Event()

    def record(self, connection: Connection, committed: Sequence[Committed]) -> None:
        new = [
            Delivery(each.goal.id, event.id, self._name, 0, event.at, _message(each, event))
            for each, event in self._wanted(committed)
        ]
        if new:
            deliveries.add(connection, new)

    def on_commit(self, committed: Sequence[Committed]) -> None:
        if self._wanted(committed):
            self._loop.call_soon_threadsafe(self._has_news.set)

    async def send_forever(self) -> None:
        is_loopback = self._webhook.url.host in ("127.0.0.1", "localhost", "[::1]")
        # A redirect would lead to a host that the settings do not name.
        async with httpx2.AsyncClient(follow_redirects=False, timeout=None, trust_env=not is_loopback) as http:
            while True:
                self._has_news.clear()
                try:
                    if await self._send_due(http) == _AT_ONCE:
                        continue
                except StoreUnavailable as error:
                    log.warning("webhooks wait for the database", reason=str(error))
                except Exception:
                    log.exception("sending webhooks failed", webhook=self._name)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._has_news.wait(), _POLL_SECONDS)

    def _wanted(self, committed: Sequence[Committed]) -> list[tuple[Committed, EventRecord]]:
        return [
            (each, event)
            for each in committed
            if each.goal.tenant == self._webhook.tenant
            for event in each.outbox.rows.events
            if event.type in self._webhook.events
        ]

    async def _send_due(self, http: httpx2.AsyncClient) -> int:
        due = await asyncio.to_thread(deliveries.take_due, self._database, self._name, _AT_ONCE, _LEASE_SECONDS)
        if due:
            faults = await asyncio.gather(*(self._post(http, each) for each in due))
            outcomes = [(each, self._after_try(each, fault)) for each, fault in zip(due, faults, strict=True)]
            await asyncio.to_thread(deliveries.record_outcomes, self._database, outcomes)
        return len(due)

    async def _post(self, http: httpx2.AsyncClient, delivery: Delivery) -> _Fault | None:
        """Returns what went wrong, if anything. The reply's body is never read."""
        message_id = f"{delivery.goal_id}_{delivery.event}"
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message_id, now, delivery.body),
        }
        try:
            async with (
                asyncio.timeout(_TIMEOUT_SECONDS),
                http.stream("POST", str(self._webhook.url), content=delivery.body, headers=headers) as reply,
            ):
                if reply.is_success:
                    return None
                return _refusal(reply)
        except (TimeoutError, httpx2.HTTPError) as error:
            return _Fault(type(error).__name__)  # The error's text may quote the address, which may hold a token.

    def _after_try(self, delivery: Delivery, fault: _Fault | None) -> float | None:
        """Count and log the try. Returns the seconds until the next one, or None if there will be none."""
        if fault is None:
            self._metrics.webhook_tries.labels(self._name, "delivered").inc()
            return None
        if fault.is_final or delivery.tries >= len(PAUSES_SECONDS):
            self._report_fault(delivery, fault, "abandoned")
            return None
        self._report_fault(delivery, fault, "failed")
        pause_seconds = PAUSES_SECONDS[delivery.tries] * random.uniform(0.8, 1.2)
        return max(pause_seconds, fault.retry_after_seconds)

    def _report_fault(self, delivery: Delivery, fault: _Fault, outcome: str) -> None:
        self._metrics.webhook_tries.labels(self._name, outcome).inc()
        facts = {"webhook": self._name, "goal": delivery.goal_id, "tries": delivery.tries + 1, "reason": fault.reason}
        log.warning("a webhook was not accepted", outcome=outcome, **facts)


def _refusal(reply: httpx2.Response) -> _Fault:
    seconds = 0.0
    with suppress(InvalidHeader):
        seconds = min(Retry().parse_retry_after(reply.headers.get("retry-after", "0")), PAUSES_SECONDS[-1])
    return _Fault(f"status {reply.status_code}", reply.status_code == HTTPStatus.GONE, seconds)


def _message(committed: Committed, event: EventRecord) -> str:
    data: dict[str, Any] = {
        "id": committed.goal.id,
        "tenant": committed.goal.tenant,
        "state": event.type.removeprefix("goal."),
        "reason": event.data or None,
        "labels": committed.graph.brief.labels,
        "event": event.id,
    }
    if committed.graph.effects:
        data["effects"] = _count_effects(committed.graph.effects.values())
    timestamp = datetime.fromtimestamp(event.at, UTC).isoformat()
    return encode({"type": event.type, "timestamp": timestamp, "data": data}).decode()


def _count_effects(effects: Iterable[EffectRecord]) -> dict[str, Counter[str]]:
    """Counts the calls in each state by tool. Their arguments are the users' data, and stay behind the API."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for effect in effects:
        if effect.may_stand or effect.state == "undone":
            counts[effect.state][effect.tool] += 1
    return counts
