"""Fixtures for pytest. Enable them with `pytest_plugins = ["goalgraph.testing.fixtures"]`."""

from collections.abc import Iterator

import pytest

from goalgraph.testing.stack import Stack


@pytest.fixture(scope="session")
def _goalgraph_session_stack(pytestconfig: pytest.Config) -> Iterator[Stack]:
    config = pytestconfig.rootpath / "goalgraph.toml"
    with Stack(config if config.exists() else None) as stack:
        yield stack


@pytest.fixture
def goalgraph_stack(_goalgraph_session_stack: Stack) -> Stack:
    """One stack for all tests, with the project's `goalgraph.toml` and a fresh script for each test."""
    _goalgraph_session_stack.model.reset()
    return _goalgraph_session_stack
