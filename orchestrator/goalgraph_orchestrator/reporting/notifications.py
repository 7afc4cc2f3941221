"""Notifications: requests, told to people in a chat or by mail, through Apprise."""

import asyncio
import logging
from collections.abc import Sequence

from goalgraph_orchestrator.coordinator.batch import Committed
from goalgraph_orchestrator.engine.records import EventRecord
from goalgraph_orchestrator.reporting.metrics import Metrics
from goalgraph_orchestrator.reporting.notification_text import Notice, body_of, notice_of, title_of
from goalgraph_orchestrator.reporting.sender import Fault, Sender, Try, require_tenant
from goalgraph_orchestrator.store.database import Database
from goalgraph_orchestrator.store.deliveries import Delivery
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.settings import Settings
from goalgraph_shared.settings.tables import notification_queue

try:
    from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat
except ImportError:
    raise InvalidInput("notifications need an extra; install it with `pip install 'goalgraph[apprise]'`") from None

_TIMEOUT_SECONDS = 20.0
_LOGGERS_THAT_QUOTE_ADDRESSES = ("apprise", "urllib3", "oauthlib", "requests_oauthlib")


def channel_of(name: str, settings: Settings) -> NotifyBase:
    """Refuses a table that could not work. The address is a secret, so no error quotes it."""
    for logger in _LOGGERS_THAT_QUOTE_ADDRESSES:
        logging.getLogger(logger).propagate = False
    table = settings.notifications[name]
    require_tenant(f"notifications.{name}", table.tenant, settings)
    if settings.public_url is None:
        raise InvalidInput("notifications link to the dashboard; set public_url to where approvers reach the service")
    variable = f"GOALGRAPH_NOTIFICATIONS__{name.upper()}__URL"
    if table.url is None:
        raise InvalidInput(f"notifications.{name} has no address; set {variable} to an Apprise URL")
    # A redirect would lead to a host that the settings do not name, and so would Apprise's pictures.
    asset = AppriseAsset(
        app_id="goalgraph",
        app_desc="goalgraph",
        app_url=settings.public_url,
        image_url_mask="",
        image_url_logo="",
        http_redirects=False,
    )
    channel = Apprise.instantiate(table.url.get_secret_value().strip(), asset=asset)
    if channel is None:
        raise InvalidInput(f'Apprise cannot use {variable}; `apprise -v --dry-run -b test "${variable}"` says why')
    return channel


class NotificationSender(Sender):
    """Puts all that is due into one message and then rests, so that a fan-out does not flood the channel."""

    at_once = 10_000

    def __init__(self, name: str, settings: Settings, database: Database, metrics: Metrics) -> None:
        table = settings.notifications[name]
        super().__init__(notification_queue(name), table.tenant, table.events, database, metrics)
        self.rest_seconds = table.interval_seconds
        self._public_url = str(settings.public_url)
        self._channel = channel_of(name, settings)

    def describe(self, committed: Committed, event: EventRecord) -> str:
        return notice_of(committed.graph, event).model_dump_json()

    async def send(self, due: Sequence[Delivery]) -> list[Try]:
        return [Try(due, await asyncio.to_thread(self._notify, due))]

    def _notify(self, due: Sequence[Delivery]) -> Fault | None:
        notices = [Notice.model_validate_json(each.body) for each in due]
        # Apprise would escape the punctuation of a bare link for a service that takes Markdown, and so break it.
        is_markdown = self._channel.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN
        body_format = NotifyFormat.TEXT
        if is_markdown:
            body_format = NotifyFormat.MARKDOWN
        body = body_of(notices, self._public_url, is_markdown=is_markdown)
        sender = Apprise(self._channel)
        with sender.notify(body, title_of(notices), body_format=body_format, timeout=_TIMEOUT_SECONDS) as result:
            if result:
                return None
            return Fault(f"Apprise reports {result.status.name.lower()}")
