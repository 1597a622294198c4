from contextlib import AsyncExitStack

import pytest

from tests.scoring.driver import Driver


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.external)])
def database_url(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return f"sqlite:///{tmp_path}/scoring.db"


@pytest.fixture
async def start_scoring():
    """Call with a database URL, and any other settings, to get a driver for one more real server."""
    async with AsyncExitStack() as stack:
        yield lambda url, **settings: stack.enter_async_context(Driver.serving(url, **settings))


@pytest.fixture
async def scoring(start_scoring, tmp_path):
    return await start_scoring(f"sqlite:///{tmp_path}/scoring.db")


@pytest.fixture
async def stored(start_scoring, database_url):
    """The same, once on each database."""
    return await start_scoring(database_url)
