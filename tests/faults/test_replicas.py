"""Two orchestrators and two scoring replicas on PostgreSQL, with pictures in MinIO."""

import signal
import time

import pytest
import sqlalchemy as sa

from tacit.client import Client, Credentials, run_settings
from tacit.core.errors import DataError
from tacit.orchestrator.store.pictures import PictureStore
from tacit.orchestrator.store.tables import open_store
from tacit.runtime.errors import UnavailableError, explain
from tacit.v1 import run_pb2, suite_pb2
from tests.faults.object_store import running_minio
from tests.faults.trial import IN_FLIGHT, ITEMS, Trial
from tests.support.programs import wait_until
from tests.support.scripted_model import number_in, planted, write_items
from tests.support.stack import replicated_stack

pytestmark = pytest.mark.external


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as url:
        yield url


@pytest.fixture(scope="module")
def stack(tmp_path_factory, postgres_server, datasets, bucket):
    settings = {"datasets": datasets, "picture_store": f"{bucket}/pictures", "takeover_seconds": 4}
    url = postgres_server.create_database()
    with replicated_stack(tmp_path_factory.mktemp("stack"), {}, url, **settings) as stack:
        for server in (*stack.scorings, *stack.orchestrators):
            server.wait()
        stack.database = sa.create_engine(url.replace(":", "+psycopg:", 1), poolclass=sa.NullPool)
        yield stack


def chunk_owners(stack, trial, status):
    query = (
        "SELECT executor_id FROM dbos.workflow_status WHERE parent_workflow_id LIKE :run AND status = :status"
    )
    with stack.database.connect() as connection:
        run = f"run-{trial.name.removeprefix('runs/')}-%"
        return set(connection.scalars(sa.text(query), {"run": run, "status": status}))


def busy_and_other(stack, trial):
    """An orchestrator that has calls in flight, and the other one."""
    owners = chunk_owners(stack, trial, "PENDING")
    return sorted(stack.orchestrators, key=lambda server: server.settings["replica_id"] not in owners)


def client_of(stack, server):
    return stack.enter_context(Client(server.address, Credentials()))


def test_replicas_share_a_run_over_pictures_in_s3_and_serve_the_same_numbers(stack, model, trial, tmp_path):
    def sees_the_right_picture(query, picture):
        assert picture == (tmp_path / "images" / f"{number_in(query.prompt)}.png").read_bytes()
        return planted(query, picture)

    model.script = sees_the_right_picture
    dataset = stack.client.upload_dataset(write_items(tmp_path, ITEMS, per_picture=1))
    owners = set()
    # Whichever replica polls first takes a chunk, so by chance one may take them all.
    for _ in range(10):
        model.calls = 0
        trial.halt_after(10, dataset.name)
        assert trial.repeated_calls() == 0
        if len(owners := chunk_owners(stack, trial, "SUCCESS")) == 2:
            break
    assert owners == {"first", "second"}
    one, other = (client_of(stack, server).get_report(trial.name) for server in stack.orchestrators)
    assert one == other
    for scoring in stack.scorings:
        assert scoring.metric("tacit_accuracy_ratio", model=model.alias, category="all") == [0.8]
        assert scoring.metric("tacit_scoring_answers_total", outcome="answered")[0] > 0


def test_a_postgres_crash_repeats_no_call(stack, trial, postgres_server):
    trial.halt_after(40)
    watch = trial.watch()
    postgres_server.stop()
    try:
        trial.release()
        wait_until(lambda: "the database is unavailable" in stack.orchestrator.log.read_text(), "the outage")
    finally:
        postgres_server.start()
    assert trial.repeated_calls() == 0
    assert watch.result(60)[-1].state == run_pb2.RUN_STATE_SUCCEEDED


def test_each_tick_fires_on_one_replica(stack, model):
    settings = run_settings(shots=[0], limit=2)
    suite = suite_pb2.Suite(
        name="suites/often", models=[model.alias], settings=settings, cron="*/2 * * * * *"
    )
    suite.dataset, start = "mounted", time.time()
    stack.client.create_suite(suite)
    wait_until(lambda: stack.client.get_suite(suite.name).ticks_started >= 2, "two ticks")
    suite = stack.client.get_suite(suite.name)
    assert suite.ticks_started + suite.ticks_skipped <= (time.time() - start) / 2 + 1
    stack.client.delete_suite(suite.name)
    runs = [stack.client.wait(run.name) for run in stack.client.list_runs(suite="often")]
    assert {run.state for run in runs} == {run_pb2.RUN_STATE_SUCCEEDED}


def test_a_frozen_replica_is_taken_over_and_stops_when_it_wakes(stack, trial):
    trial.halt_after(10)
    frozen, other = busy_and_other(stack, trial)
    trial.client = client_of(stack, other)
    frozen.signal(signal.SIGSTOP)
    try:
        wait_until(lambda: trial.model.calls > 10 + IN_FLIGHT, "the takeover")
    finally:
        frozen.signal(signal.SIGCONT)
    wait_until(lambda: trial.model.in_flight == IN_FLIGHT, "the woken replica to drop its calls")
    assert 0 < trial.repeated_calls() <= IN_FLIGHT


def test_the_work_of_replicas_that_never_return_is_taken_over(stack, model):
    """It leaves half the stack dead, so no later test uses the stack."""
    trial = Trial(stack.enter_context(Client(stack.address, Credentials())), model)
    trial.halt_after(40)
    watch = trial.watch()
    lost, other = busy_and_other(stack, trial)
    lost.stop()
    stack.scoring.stop()
    assert 0 < trial.repeated_calls() <= IN_FLIGHT
    assert watch.result(60)[-1].state == run_pb2.RUN_STATE_SUCCEEDED
    with stack.database.connect() as connection:
        replicas = connection.scalars(sa.text("SELECT id FROM orchestrator_replicas")).all()
    assert replicas == [other.settings["replica_id"]]


def test_a_lost_replica_holds_no_lock_for_good(postgres_url):
    # Migrated first: on a busy machine, that could itself fall silent for longer than the short limit.
    open_store(postgres_url, silence_seconds=60).dispose()
    engine = open_store(postgres_url, silence_seconds=3)
    with engine.connect() as silent, engine.connect() as other:
        for connection in (silent, other):
            connection.execute(sa.text("SET lock_timeout = '30s'; LOCK TABLE orchestrator_runs"))
        with pytest.raises(sa.exc.DBAPIError) as ended:
            silent.execute(sa.text("SELECT 1"))
    assert isinstance(explain(ended.value), UnavailableError)
    engine.dispose()


def test_pictures_in_s3_are_listed_and_pruned(bucket):
    store, absent = PictureStore(f"{bucket}/pruned"), "0" * 64
    assert not list(store.stored())
    sha256 = store.put(b"a picture")
    assert (list(store.stored()), store.missing([sha256, absent])) == ([sha256], [absent])
    store.delete_if_older(sha256, time.time() - 60)
    assert store.get(sha256) == b"a picture"
    for _ in range(2):
        store.delete_if_older(sha256, time.time() + 60)
    with pytest.raises(DataError, match="upload the data set again"):
        store.get(sha256)


def test_a_missing_bucket_is_a_fault_of_the_store(bucket):
    with pytest.raises(UnavailableError, match="check picture_store"):
        PictureStore(f"{bucket}-misspelt").put(b"a picture")
