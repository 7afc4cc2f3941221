from pathlib import Path

import pytest

from goalgraph import Client
from tests.support import Service

CONFIG = Path(__file__).parent / "goalgraph.toml"


@pytest.fixture(scope="package")
def _stack():
    with Service(CONFIG) as service:
        yield service


@pytest.fixture
def service(_stack):
    _stack.model.reset()
    return _stack


@pytest.fixture
def stranger(service):
    """A client of another tenant."""
    with Client(service.url, service.client.create_key("stranger", tenant="other").key) as client:
        yield client
