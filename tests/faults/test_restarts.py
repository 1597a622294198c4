"""One process of each service, on SQLite."""

import resource
import signal
import sqlite3
import sys
from contextlib import closing, contextmanager

import pytest

from tacit.v1 import run_pb2
from tests.faults.trial import IN_FLIGHT, SETTINGS
from tests.support.programs import free_port, wait_until
from tests.support.scripted_model import ScriptedModel, write_items
from tests.support.stack import Stack, refused

NEXT_VERSION = [
    sys.executable,
    "-c",
    "import tacit.orchestrator.execution.workflows as w; w.WORKFLOW_VERSION += 1;"
    "from tacit.cli.main import main; main()",
]


@pytest.fixture(scope="module")
def stack(tmp_path_factory, datasets):
    with Stack(tmp_path_factory.mktemp("stack"), {}, datasets=datasets, max_queued_runs=1) as stack:
        yield stack


@contextmanager
def full_disk(server):
    """The kernel refuses the process every write to a file."""
    pid, unlimited = server.program.process.pid, resource.RLIM_INFINITY
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, unlimited))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))


def test_a_killed_orchestrator_repeats_only_the_calls_in_flight_and_its_clients_carry_on(stack, trial):
    trial.halt_after(40, request_id="once")
    watch = trial.watch()
    stack.orchestrator.stop()
    stack.orchestrator.start()
    assert (
        stack.client.create_run(trial.model.alias, "mounted", SETTINGS, request_id="once").name == trial.name
    )
    assert trial.repeated_calls() == IN_FLIGHT
    seen = watch.result(60)
    assert seen[-1].state == run_pb2.RUN_STATE_SUCCEEDED
    assert (counts := [run.progress.done for run in seen]) == sorted(counts)


def test_sigterm_drains_the_orchestrator(stack, trial):
    trial.halt_after(40)
    stack.orchestrator.signal(signal.SIGTERM)
    wait_until(lambda: not stack.orchestrator.is_listening(), "the drain to begin")
    trial.release()
    assert stack.orchestrator.program.process.wait(60) == 0
    assert trial.model.calls <= 40 + 2 * IN_FLIGHT
    stack.orchestrator.start().wait()
    assert trial.repeated_calls() == 0


def test_replies_wait_for_a_killed_scoring_service(stack, trial):
    trial.halt_after(40)
    stack.scoring.stop()
    trial.release()
    stack.scoring.start().wait()
    assert trial.repeated_calls() == 0


def test_sigterm_drains_inference(stack, trial):
    with ScriptedModel(drain_seconds=60) as leaving:
        leaving.alias, port = "leaving", int(leaving.address.rpartition(":")[2])
        stack.client.create_model(leaving.alias, [leaving.address])
        trial.model = leaving
        trial.halt_after(40)
        leaving.begin_draining()
        trial.release()
    assert leaving.calls == 40 + IN_FLIGHT
    with ScriptedModel(port=port) as trial.model:
        assert trial.repeated_calls() + leaving.calls == 0


def test_a_full_disk_under_scoring_fails_the_run_clearly_and_it_resumes(stack, trial):
    trial.halt_after(40)
    with full_disk(stack.scoring):
        trial.release()
        failure = stack.client.wait(trial.name).failure
    assert f"the scoring service at {stack.scoring.address}: the server's disk is full" in failure
    assert not stack.client.get_report(trial.name).results
    stack.client.resume_run(trial.name)
    assert trial.repeated_calls() <= IN_FLIGHT


def test_a_full_disk_under_the_orchestrator_is_told_and_the_run_goes_on_later(stack, trial, tmp_path):
    trial.halt_after(40)
    with full_disk(stack.orchestrator):
        trial.release()
        with refused("RESOURCE_EXHAUSTED", "disk is full.*keeps its answers"):
            stack.client.wait(trial.name)
        with refused("RESOURCE_EXHAUSTED", "disk is full"):
            stack.client.create_run(trial.model.alias, "mounted")
        with refused("RESOURCE_EXHAUSTED", "disk is full"):
            stack.client.upload_dataset(write_items(tmp_path))
    assert trial.repeated_calls() == 0
    assert not [path for path in stack.orchestrator.log.with_name("pictures").rglob("*") if path.is_file()]


def test_a_full_queue_refuses_a_run(stack):
    stack.client.create_model("absent", [f"127.0.0.1:{free_port()}"])
    waiting = stack.client.create_run("absent", "mounted")
    with refused("RESOURCE_EXHAUSTED", "max_queued_runs"):
        stack.client.create_run("absent", "mounted")
    stack.client.cancel_run(waiting.name)


def test_a_half_finished_run_survives_an_upgrade_that_changes_the_workflows(stack, trial):
    trial.halt_after(40)
    stack.orchestrator.stop()
    stack.orchestrator.start(NEXT_VERSION).wait()
    assert trial.repeated_calls() == IN_FLIGHT
    # Were they left, each upgrade would use up places in the queues.
    wait_until(lambda: not unfinished_workflows(stack), "the old version's workflows to be cancelled")


def unfinished_workflows(stack):
    with closing(sqlite3.connect(stack.orchestrator.log.with_suffix(".workflows.sqlite"))) as database:
        return database.execute(
            "SELECT 1 FROM workflow_status WHERE status IN ('PENDING', 'ENQUEUED')"
        ).fetchall()
