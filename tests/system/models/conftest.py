import os

import pytest

from tests.system.models.providers import PROTOCOLS, Providers


@pytest.fixture
def providers(monkeypatch):
    """Every SDK in this process is pointed at it."""
    for name in [
        each for each in os.environ if each.startswith(("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "AWS_"))
    ]:
        monkeypatch.delenv(name)
    with Providers() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture(params=PROTOCOLS.values(), ids=lambda each: type(each).__name__)
def protocol(request):
    return request.param
