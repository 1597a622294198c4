"""Fixtures for the real PostgreSQL and Prometheus."""

import signal
from contextlib import ExitStack

import pytest

from tests.support.programs import running_postgres, running_prometheus, scrape_config

_EXTERNAL_FIXTURES = {"postgres_server", "start_prometheus"}


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would every process that a test starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep `make test` free of other programs, even where a test forgets its mark."""
    for item in items:
        if _EXTERNAL_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.external)


@pytest.fixture(scope="session")
def postgres_server():
    """The shared server. A test that stops it must start it again."""
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database for this test alone."""
    return postgres_server.create_database()


@pytest.fixture
def start_prometheus():
    """Call with {job: [HOST:PORT or /metrics URL]}, and rule files if any, to get a running Prometheus."""
    with ExitStack() as stack:
        yield lambda targets, rule_files=(): stack.enter_context(
            running_prometheus(scrape_config(targets, rule_files))
        )
