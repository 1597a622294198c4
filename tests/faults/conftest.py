"""Each module has its own `stack`, and leaves every process running for the next test."""

import pytest

from tests.faults.trial import ITEMS, Trial
from tests.support.scripted_model import ScriptedModel, write_items


@pytest.fixture(scope="package")
def datasets(tmp_path_factory):
    return {"mounted": str(write_items(tmp_path_factory.mktemp("mounted"), ITEMS, per_picture=1))}


@pytest.fixture
def model(stack, request):
    with ScriptedModel() as served:
        served.alias = request.node.name[:100]
        stack.client.create_model(served.alias, [served.address])
        yield served


@pytest.fixture
def trial(stack, model):
    return Trial(stack.client, model)
