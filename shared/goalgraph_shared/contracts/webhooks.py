"""Where the service reports that a goal has ended or waits."""

from typing import Literal, get_args

from pydantic import Field, HttpUrl, SecretStr

from goalgraph_shared.contracts.base import Written

WebhookEvent = Literal["goal.succeeded", "goal.failed", "goal.cancelled", "goal.waiting"]


class Webhook(Written):
    """A `[webhooks.NAME]` table of the settings. These are the only addresses that are ever called."""

    url: HttpUrl
    secret: SecretStr | None = None
    """Only `serve` needs it, so the file that workers read can do without."""
    tenant: str = "default"
    events: list[WebhookEvent] = Field(default_factory=lambda: list(get_args(WebhookEvent)))
