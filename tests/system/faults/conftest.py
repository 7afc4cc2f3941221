import pytest

from tests.servers import Postgres, postgres_programs
from tests.support import Service, lend, require
from tests.system.faults.stacks import CONFIG


@pytest.fixture(scope="session")
def breakable_service():
    with Service(CONFIG, roles=["tester", "alone", "hedged"]) as service:
        yield service


@pytest.fixture(scope="session")
def breakable_postgres():
    require(postgres_programs(), "PostgreSQL")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def breakable_postgres_service(breakable_postgres):
    with Service(CONFIG, roles=["tester"], database_url=breakable_postgres.new_database(), drain_seconds=20) as service:
        yield service


@pytest.fixture
def service(breakable_service):
    """With a short lease. A test may kill its processes, which the supervisor starts again."""
    yield from lend(breakable_service)
