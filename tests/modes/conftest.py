"""One stack for all these tests, since starting the services costs more than the tests do."""

import pytest

from tacit.client import run_settings
from tacit.core.wire import answer_from_proto, report_from_proto
from tests.support.scripted_model import ScriptedModel, write_items
from tests.support.stack import Stack


@pytest.fixture(scope="package")
def items_file(tmp_path_factory):
    return write_items(tmp_path_factory.mktemp("items"), count=60, per_picture=1)


@pytest.fixture(scope="package")
def stack(tmp_path_factory, items_file):
    settings = {"datasets": {"items": str(items_file)}, "unavailable_seconds": 1}
    with Stack(tmp_path_factory.mktemp("stack"), {}, **settings) as stack:
        yield stack


@pytest.fixture
def model(stack, request):
    """Set its script. It has an alias of this test's own."""
    with ScriptedModel() as served:
        served.alias = request.node.name[:100]
        stack.client.create_model(served.alias, [served.address])
        yield served


@pytest.fixture
def run(stack, model):
    """Runs the model with these settings, and gives the report."""

    def to_the_end(dataset="items", shot_pool=(), **settings):
        chosen = run_settings(**{"shots": [0]} | settings)
        created = stack.client.create_run(model.alias, dataset, chosen, shot_pool=shot_pool)
        stack.client.wait(created.name)
        return report_from_proto(stack.client.get_report(created.name))

    return to_the_end


@pytest.fixture
def answers_of(stack):
    return lambda report: [answer_from_proto(each) for each in stack.client.list_answers(report.run)]
