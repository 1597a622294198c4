"""The clients retry while the server is unavailable, for `reconnect_seconds` from the first failure."""

import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from tacit.client import AsyncClient, Client, Credentials, TacitError
from tacit.v1 import orchestrator_pb2_grpc, run_pb2

RUNNING = run_pb2.Run(state=run_pb2.RUN_STATE_RUNNING)
DONE = run_pb2.Run(state=run_pb2.RUN_STATE_SUCCEEDED)
DOWN = grpc.StatusCode.UNAVAILABLE


class Scripted(orchestrator_pb2_grpc.OrchestratorServiceServicer):
    """Each step is a run to send, a status to end the call with, or seconds to wait."""

    def __init__(self, steps):
        self.steps = list(steps)

    def GetRun(self, request, context):
        return next(self.WatchRun(request, context))

    def WatchRun(self, request, context):
        while self.steps:
            step = self.steps.pop(0)
            if isinstance(step, grpc.StatusCode):
                context.abort(step, "the script says so")
            elif isinstance(step, float):
                time.sleep(step)
            else:
                yield step


@pytest.fixture
def serve():
    server = grpc.server(ThreadPoolExecutor(2))

    def start(*steps):
        orchestrator_pb2_grpc.add_OrchestratorServiceServicer_to_server(Scripted(steps), server)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        return f"127.0.0.1:{port}", Credentials(), 0.4

    yield start
    server.stop(0).wait()


@pytest.fixture(params=["blocking", "async"])
def wait(request):
    async def until_ended(arguments):
        if request.param == "async":
            async with AsyncClient(*arguments) as client:
                return await client.wait("runs/a")
        with Client(*arguments) as client:
            return client.wait("runs/a")

    return until_ended


async def test_each_outage_of_a_watch_gets_the_full_time(serve, wait):
    assert await wait(serve(RUNNING, 0.5, DOWN, RUNNING, DOWN, DONE)) == DONE


@pytest.mark.parametrize("failures", [(DOWN, DOWN), (grpc.StatusCode.NOT_FOUND,)])
async def test_a_long_outage_or_a_lasting_error_ends_a_watch(serve, wait, failures):
    with pytest.raises(TacitError) as caught:
        await wait(serve(RUNNING, *failures, DONE))
    assert caught.value.code is failures[0]


def test_a_call_is_retried_only_once_the_server_has_answered(serve):
    with Client(*serve(DOWN, RUNNING, DOWN, DONE)) as client:
        with pytest.raises(TacitError):
            client.get_run("runs/a")
        assert [client.get_run("runs/a") for _ in range(2)] == [RUNNING, DONE]


def test_a_watch_can_be_left_early(serve):
    with Client(*serve(RUNNING, DONE)) as client:
        runs = client.watch_run("runs/a")
        assert [next(runs), next(runs)] == [RUNNING, DONE]
        runs.close()
