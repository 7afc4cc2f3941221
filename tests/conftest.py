import pytest

from tests.servers import Postgres, postgres_programs
from tests.support import Service, lend, require


@pytest.fixture(autouse=True)
def _invariants_hold():
    yield
    for service in Service.running:
        service.check_state()


@pytest.fixture(scope="session")
def postgres():
    require(postgres_programs(), "PostgreSQL")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'test.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="session")
def sqlite_service():
    with Service() as service:
        yield service


@pytest.fixture(scope="session")
def postgres_service(postgres):
    with Service(database_url=postgres.new_database()) as service:
        yield service


@pytest.fixture
def service(sqlite_service):
    """Shared between tests, so do not break it."""
    yield from lend(sqlite_service)


@pytest.fixture(params=["sqlite", "postgres"])
def each_service(request):
    """The shared service, once on each database."""
    yield from lend(request.getfixturevalue(f"{request.param}_service"))
