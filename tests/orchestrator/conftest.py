"""One stack for all these tests, since starting the services costs more than the tests do."""

import pytest

from tacit.client.channels import open_channel
from tacit.v1 import orchestrator_pb2_grpc
from tests.support.scripted_model import ScriptedModel, write_items
from tests.support.stack import Stack


@pytest.fixture(scope="package")
def mounted(tmp_path_factory):
    return write_items(tmp_path_factory.mktemp("mounted"))


@pytest.fixture(scope="package")
def stack(tmp_path_factory, mounted):
    settings = {"datasets": {"mounted": str(mounted)}, "unavailable_seconds": 2, "max_upload_items": 3_000}
    settings |= {"retention_days": 30, "retention_cron": "*/2 * * * * *"}
    with Stack(tmp_path_factory.mktemp("stack"), {}, **settings) as stack:
        yield stack


@pytest.fixture
def client(stack):
    return stack.client


@pytest.fixture
def stub(stack):
    with open_channel(stack.orchestrator.address) as channel:
        yield orchestrator_pb2_grpc.OrchestratorServiceStub(channel)


@pytest.fixture
def model(client, request):
    """A model with planted accuracies, under an alias of this test's own."""
    with ScriptedModel() as served:
        served.alias = request.node.name[:100]
        client.create_model(served.alias, [served.address])
        yield served
