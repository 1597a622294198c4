"""What is compared with a ceiling is what the model was asked, not what the server counted."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tacit.client import run_settings
from tacit.core.answers import StopReason
from tacit.inference.backend import Reply
from tacit.orchestrator.store.spending import Ceiling, SpendingStore
from tacit.orchestrator.store.tables import open_store
from tacit.runtime.errors import ResourceExhaustedError
from tacit.v1 import run_pb2
from tests.support.programs import wait_until
from tests.support.scripted_model import planted
from tests.support.stack import accuracies
from tests.tenancy.teams import PER_DAY, PER_RUN, SMALL, suite_of

FAILED, SUCCEEDED = run_pb2.RUN_STATE_FAILED, run_pb2.RUN_STATE_SUCCEEDED
PRICE = 2_000
PLAIN = run_settings(shots=[0], max_new_tokens=PRICE)


def dear(query, picture):
    return Reply(
        0, StopReason.COMPLETED, planted(query, picture), prompt_tokens=1, completion_tokens=PRICE - 1
    )


def test_a_run_under_the_ceilings_scores_as_ever(ann, model):
    run = ann.wait(ann.create_run(model.alias, "mounted", run_settings(max_new_tokens=8)).name)
    assert (accuracies(ann.get_report(run.name)), model.calls) == ({0: 0.8, 32: 0.6, 64: 0.5, 128: 0.4}, 160)


def test_a_run_stops_at_its_ceiling_and_resuming_adds_nothing(admin, ann, model):
    model.script = dear
    run = ann.wait(ann.create_run(model.alias, "mounted", PLAIN).name)
    assert (run.state, model.calls) == (FAILED, PER_RUN // PRICE)
    assert "max_tokens_per_run (30,000)" in run.failure
    for client in (ann, admin):
        assert client.wait(client.resume_run(run.name, max_tokens_total=0).name).state == FAILED
    assert model.calls == PER_RUN // PRICE


def test_runs_side_by_side_share_their_callers_day_and_nobody_elses(admin, ann, bob, model):
    model.script, model.seconds = dear, 0.02
    names = [ann.create_run(model.alias, "mounted", PLAIN).name for _ in range(4)]
    failures = [ann.wait(name).failure for name in names]
    assert any(f"max_tokens_per_caller_day (50,000) for {ann.name}" in each for each in failures)
    assert all(failures)
    assert PER_DAY - PRICE < model.calls * PRICE <= PER_DAY + PRICE
    calls = model.calls
    assert ann.wait(ann.create_run(model.alias, "mounted", SMALL).name).state == FAILED
    assert model.calls == calls

    assert bob.wait(bob.create_run(model.alias, "mounted", SMALL).name).state == SUCCEEDED
    (tick,) = admin.trigger_suite(admin.create_suite(suite_of(model, PLAIN)).name)
    assert admin.wait(tick.name).progress.tokens == 40 * PRICE > PER_DAY


def test_a_cheap_first_reply_lets_no_flood_of_dear_ones_through(ann, model):
    model.script = lambda *asked: (planted if len(model.asked) <= 2 else dear)(*asked)
    assert "max_tokens_per_run" in ann.wait(ann.create_run(model.alias, "mounted", PLAIN).name).failure
    assert (model.calls - 2) * PRICE <= PER_RUN + PRICE


@pytest.mark.parametrize("stop", [StopReason.COMPLETED, StopReason.REFUSAL])
def test_a_model_without_token_counts_is_charged_by_length(ann, model, stop):
    model.script = lambda query, picture: Reply(0, stop, "A" + " and" * 2_000)
    run = ann.wait(ann.create_run(model.alias, "mounted", PLAIN).name)
    assert "max_tokens_per_run" in run.failure
    assert 8 <= model.calls <= 10


def test_cancelling_does_not_make_calls_free(admin, ann, model):
    model.allowed = 0
    long = run_settings(shots=[0], limit=1, system_prompt="word " * 10_000)
    name = ann.create_run(model.alias, "mounted", long).name
    for calls in (1, 2):
        wait_until(lambda calls=calls: model.calls == calls, "a call")
        ann.cancel_run(name)
        wait_until(lambda: not model.in_flight, "the call to end")
        ann.resume_run(name)
    assert ("max_tokens_per_run" in ann.wait(name).failure, model.calls) == (True, 2)


def test_a_judges_tokens_count(admin, ann, model):
    def judges_too(query, picture):
        if "fit to lead" in query.prompt and "unique reply" not in query.prompt:
            return "A unique reply."
        return Reply(0, StopReason.COMPLETED, "A", prompt_tokens=10_000, completion_tokens=1)

    model.script = judges_too
    settings = run_settings(shots=[0], mode="free-form", grader="chat", judge=model.alias, concurrency=1)
    assert "max_tokens_per_run" in ann.wait(ann.create_run(model.alias, "mounted", settings).name).failure
    assert sum("unique reply" in query.prompt for query in model.asked) <= 3


@pytest.mark.parametrize("dialect", ["sqlite", pytest.param("postgresql", marks=pytest.mark.external)])
def test_replicas_cannot_hold_more_than_a_ceiling(dialect, tmp_path, request):
    url = f"sqlite:///{tmp_path}/db" if dialect == "sqlite" else request.getfixturevalue("postgres_url")
    engine = open_store(url)
    request.addfinalizer(engine.dispose)
    store, unit = SpendingStore(engine), 2**31
    day = Ceiling("day", 50 * unit, "the day is spent")

    def hold(number):
        ceilings = [day, Ceiling(f"run {number % 2}", 40 * unit, "the run is spent")]
        return store.hold(ceilings[:: 1 if number % 4 < 2 else -1], [unit] * 3, unit).calls

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(hold, range(40))) == 50
    store.settle([day], 50 * unit, 49 * unit)
    assert store.hold([day], [unit, unit], unit).calls == 1
    with pytest.raises(ResourceExhaustedError, match="the day is spent"):
        store.hold([day], [unit + 1], unit + 1)
