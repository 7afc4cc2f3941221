import pytest

from goalgraph.testing import ScriptedModel


@pytest.fixture(scope="session")
def _scripted():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def model(_scripted):
    _scripted.reset()
    return _scripted
