import pytest

from tests.faults.stacks import CONFIG
from tests.support import Service, lend


@pytest.fixture(scope="session")
def breakable_service():
    with Service(CONFIG, roles=["tester", "alone", "hedged"]) as service:
        yield service


@pytest.fixture
def service(breakable_service):
    """With a short lease. A test may kill its processes, which the supervisor starts again."""
    yield from lend(breakable_service)
