"""One shared server, as an operator would set it up for several teams."""

import uuid

import pytest

from tests.support.scripted_model import ScriptedModel, write_items
from tests.support.stack import Stack
from tests.tenancy.teams import PER_DAY, PER_RUN, TEAMS, TOKENS, Team, credentials


@pytest.fixture(scope="package")
def stack(tmp_path_factory):
    settings = {
        "datasets": {"mounted": str(write_items(tmp_path_factory.mktemp("mounted")))},
        "access_tokens": TOKENS,
        "own_runs_only": True,
        "max_queued_runs": 6,
        "max_tokens_per_run": PER_RUN,
        "max_tokens_per_caller_day": PER_DAY,
    }
    with Stack(tmp_path_factory.mktemp("stack"), {}, credentials=credentials("ops"), **settings) as stack:
        stack.unused_teams = iter(TEAMS)
        yield stack


@pytest.fixture
def admin(stack):
    return stack.client


@pytest.fixture
def ann(stack):
    """A submitter who has spent nothing today."""
    with Team(stack, next(stack.unused_teams)) as client:
        yield client


@pytest.fixture
def bob(stack):
    with Team(stack, next(stack.unused_teams)) as client:
        yield client


@pytest.fixture
def model(admin):
    with ScriptedModel() as served:
        served.alias = f"m{uuid.uuid4().hex[:8]}"
        admin.create_model(served.alias, [served.address])
        yield served
