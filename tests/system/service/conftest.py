import pytest

from tests.support import CONFIG
from tests.system.service.receivers import Receiver
from tests.system.service.shared import SECRET, Shared

SETTINGS = """
[roles.keeper]
description = "Keeps notes"
tools = ["write_note"]
memory = ["facts/"]

[tenants.acme]
[tenants.globex]
[tenants.fuzzed]
[tenants.hooked]
[tenants.measured]

[tenants.small]
roles = ["tester"]
max_budget = {{ tokens = 1000, tool_calls = 5 }}
max_running = 2

[tenants.queued]
max_open_goals = 1

[models.scripted]
input_usd_per_million = 1
output_usd_per_million = 2

[webhooks.app]
url = "{webhook}/hook"
tenant = "hooked"
"""


@pytest.fixture(scope="session")
def shared(tmp_path_factory, postgres):
    """A service with several tenants, a webhook and traces. PostgreSQL is the stricter about odd input."""
    config = tmp_path_factory.mktemp("tenants") / "goalgraph.toml"
    with Receiver() as webhook, Receiver() as collector:
        config.write_text(CONFIG.read_text() + SETTINGS.format(webhook=webhook.url))
        with Shared(
            config,
            database_url=postgres.new_database(),
            roles=["tester", "keeper", "planner"],
            trace_url=collector.url,
            lease_seconds=5,
            environment={"GOALGRAPH_WEBHOOKS__APP__SECRET": SECRET, "OTEL_BSP_SCHEDULE_DELAY": "100"},
        ) as service:
            service.webhook, service.collector = webhook, collector
            yield service
