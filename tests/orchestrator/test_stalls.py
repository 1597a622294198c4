"""What one call that never returns, or one frozen service, may cost."""

import asyncio
import signal

import pytest

from tacit.client import run_settings
from tacit.v1 import run_pb2, suite_pb2
from tests.support.programs import wait_until
from tests.support.scripted_model import ScriptedModel, write_items
from tests.support.stack import accuracies


class HangingModel(ScriptedModel):
    """Holds the calls for which `hangs(query)` is true, until it is false."""

    def __init__(self, hangs):
        super().__init__()
        self.hangs, self.hung, self.peak = hangs, 0, 0

    async def answer(self, picture, queries):
        for query in queries:
            self.hung += 1
            try:
                self.peak = max(self.peak, self.hung + self.in_flight)
                await asyncio.sleep(0.002)
                while self.hangs(query):  # noqa: ASYNC110 (another thread changes it)
                    await asyncio.sleep(0.05)
            finally:
                self.hung -= 1
            async for reply in super().answer(picture, [query]):
                yield reply


@pytest.fixture(scope="module")
def many(stack, tmp_path_factory):
    return stack.client.upload_dataset(write_items(tmp_path_factory.mktemp("many"), 160, per_picture=1)).name


def test_hung_calls_hold_up_only_their_own_items_and_are_named(client, stack, many):
    order = {}

    def hangs(query):
        """The first call of each of the first two chunks, and a later one. Two chunks are asked at once."""
        number = order.setdefault(query.prompt, len(order))
        return (query.id == 0 and number < 20) or number == 70

    with HangingModel(hangs) as model:
        client.create_model("hanging", [model.address])
        name = client.create_run("hanging", many, run_settings(shots=[0], concurrency=8)).name
        wait_until(lambda: client.get_run(name).progress.done == 157, "all the other answers", 30)
        wait_until(lambda: "and 2 more" in client.get_run(name).waiting_for, "the hung calls to be named", 30)
        assert "the model's reply to item 'q" in client.get_run(name).waiting_for
        assert "waiting for the model's reply to item" in stack.orchestrator.log.read_text()
        model.hangs = lambda query: False
        run = client.wait(name)
    assert (accuracies(client.get_report(name)), model.calls, run.waiting_for) == ({0: 0.8}, 160, "")
    assert model.peak <= 8


def test_ad_hoc_runs_that_hang_leave_a_suite_its_streams(client, many):
    with HangingModel(lambda query: not query.context.system_prompt) as model:
        # Eight runs with four chunks each fill the 32 streams that a model has.
        client.create_model("crowded", [model.address, model.address.replace("127.0.0.1", "localhost")])
        flood = [client.create_run("crowded", many, run_settings(shots=[0], concurrency=4)) for _ in range(9)]
        wait_until(lambda: model.hung == 32, "the streams to fill")
        settings = run_settings(shots=[0], limit=2, system_prompt="Be fair.")
        client.create_suite(
            suite_pb2.Suite(
                name="suites/crowded", models=["crowded"], dataset=many, settings=settings, cron="0 0 1 1 *"
            )
        )
        try:
            (run,) = client.trigger_suite("suites/crowded")
            wait_until(lambda: client.get_run(run.name).HasField("end_time"), "the suite's run", 20)
            assert client.get_run(run.name).state == run_pb2.RUN_STATE_SUCCEEDED
        finally:
            for each in flood:
                client.cancel_run(each.name)
            client.delete_suite("suites/crowded")


def test_cancel_stops_the_calls_while_scoring_is_frozen(client, stack, model, many):
    model.seconds, model.pictures_in_flight = 0.2, 1
    run = client.create_run(model.alias, many, run_settings())
    wait_until(lambda: client.get_run(run.name).progress.done, "the first answers")
    stack.scoring.signal(signal.SIGSTOP)
    try:
        calls = model.calls
        wait_until(lambda: model.calls > calls + 2, "replies that cannot be stored")
        assert client.cancel_run(run.name).state == run_pb2.RUN_STATE_CANCELLED
        wait_until(lambda: not model.in_flight, "the calls to stop")
        # The two chunks had 160 calls to make.
        assert model.calls < 80
    finally:
        stack.scoring.signal(signal.SIGCONT)


def test_a_run_says_what_a_silent_model_is_busy_with(client, model):
    model.allowed, model.activity = 0, "to read 9 tokens of shots"
    name = client.create_run(model.alias, "mounted", run_settings(limit=2)).name
    wait_until(lambda: "the model to read 9 tokens" in client.get_run(name).waiting_for, "the wait to show")
    client.cancel_run(name)


def test_new_limits_for_a_running_run_repeat_only_the_calls_in_flight(client, many):
    with ScriptedModel() as model:
        model.seconds = 0.03
        client.create_model("relimited", [model.address])
        name = client.create_run("relimited", many, run_settings(shots=[0], concurrency=2)).name
        wait_until(lambda: model.calls > 2, "a first answer")
        client.resume_run(name, concurrency=16)
        client.wait(name)
    assert accuracies(client.get_report(name)) == {0: 0.8}
    assert model.calls <= 160 + 2
