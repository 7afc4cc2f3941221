import pytest

from goalgraph import Client
from tests.support import CONFIG, Service

TENANTS = """
[tenants.acme]
[tenants.globex]

[tenants.small]
roles = ["tester"]
max_budget = { tokens = 1000, tool_calls = 5 }
max_running = 2

[tenants.queued]
max_open_goals = 1

[limits]
output_bytes = 5000000
"""


class Shared(Service):
    def client_of(self, tenant, scopes=("read", "submit", "approve", "admin"), name=None):
        key = self.client.create_key(name or f"{tenant}-app", tenant=tenant, scopes=scopes).key
        client = self._exits.enter_context(Client(self.url, key))
        client.key = key
        return client


@pytest.fixture(scope="session")
def shared(tmp_path_factory, postgres):
    """A service with several tenants. It runs on PostgreSQL, which is the stricter about odd input."""
    config = tmp_path_factory.mktemp("tenants") / "goalgraph.toml"
    config.write_text(CONFIG.read_text() + TENANTS)
    with Shared(config, database_url=postgres.new_database(), roles=["tester"]) as service:
        yield service
