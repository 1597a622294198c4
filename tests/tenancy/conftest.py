"""One shared server, as an operator would set it up for several teams."""

import pytest

from tests.support.scripted_model import ScriptedModel, write_items
from tests.support.stack import Stack


@pytest.fixture(scope="package")
def stack(tmp_path_factory):
    datasets = {"mounted": str(write_items(tmp_path_factory.mktemp("mounted")))}
    with Stack(tmp_path_factory.mktemp("stack"), {}, datasets=datasets, max_queued_runs=6) as stack:
        yield stack


@pytest.fixture
def admin(stack):
    return stack.client


@pytest.fixture
def model(admin, request):
    with ScriptedModel() as served:
        served.alias = request.node.name[:100]
        admin.create_model(served.alias, [served.address])
        yield served
