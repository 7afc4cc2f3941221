import pytest

from goalgraph_orchestrator.store.snapshots import check_state
from tests.engine.desk import Desk
from tests.engine.driver import Driver, stores_of
from tests.engine.simulation.store import FaultyDatabase


@pytest.fixture
def driver(database_url):
    """On each database, with a clock that the test sets as `driver.database.time`."""
    yield from _driver_on(database_url)


@pytest.fixture
def sqlite_driver(tmp_path):
    yield from _driver_on(f"sqlite:///{tmp_path / 'test.db'}")


@pytest.fixture
def desk(sqlite_driver):
    return Desk(sqlite_driver)


@pytest.fixture
def stores(driver, tmp_path):
    return stores_of(driver, tmp_path)


def _driver_on(url):
    database = FaultyDatabase(url)
    database.time = 1_000.0
    yield Driver(database)
    assert check_state(database) == []
    database.close()
