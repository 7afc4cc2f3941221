"""A service that several tenants use."""

from contextlib import closing, contextmanager

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text

from goalgraph import Client
from goalgraph.local.deployment import command
from goalgraph_orchestrator.store.database import Database
from goalgraph_shared.process.addresses import available_port
from tests.support import Service, eventually

SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"


class Scrape:
    def __init__(self, service):
        with service.http() as http:
            self.families = list(text_string_to_metric_families(http.get("/metrics").text))

    def __call__(self, metric, **labels):
        samples = (sample for family in self.families for sample in family.samples)
        return sum(s.value for s in samples if s.name == f"goalgraph_{metric}" and labels.items() <= s.labels.items())


class Shared(Service):
    def metrics(self):
        return Scrape(self)

    def client_of(self, tenant, scopes=("read", "submit", "approve", "admin"), name=None):
        key = self.client.create_key(name or f"{tenant}-app", tenant=tenant, scopes=scopes).key
        client = self._exits.enter_context(Client(self.url, key))
        client.key = key
        return client

    def sql(self, statement, **parameters):
        with closing(Database(self.deployment.settings.database)) as database, database.write() as connection:
            result = connection.execute(text(statement), parameters)
            return result.all() if result.returns_rows else None

    @contextmanager
    def replica(self):
        """The address of a second `serve` on the same database."""
        port = available_port()
        self.supervisor.start("replica", command("serve", "--port", str(port)), self.deployment.server_environment)
        try:
            eventually(lambda: '"serving"' in self.supervisor.log_of("replica"))
            yield f"http://127.0.0.1:{port}"
        finally:
            self.supervisor.stop(["replica"], 10)


def plan(*tasks, result=None):
    return {"tasks": list(tasks), "result": result}
