"""Frozen and unreachable parts, and the short form of `benchmarks/faults.py --faults`."""

from contextlib import ExitStack

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tacit.client import run_settings
from tacit.client.channels import open_channel
from tacit.v1 import orchestrator_pb2, orchestrator_pb2_grpc, run_pb2
from tests.faults.audit import audit
from tests.faults.cluster import MODEL
from tests.faults.faulty_model import SPOILERS, FaultyModel
from tests.faults.mixed_faults import Fault, MixedFaults, cluster_for
from tests.support.programs import wait_until

pytestmark = pytest.mark.external


@pytest.fixture(scope="module")
def faulty():
    with FaultyModel(0.05) as model:
        yield model


@pytest.fixture(scope="module")
def cluster(faulty, tmp_path_factory):
    with cluster_for(tmp_path_factory.mktemp("cluster"), faulty) as started:
        yield started


def is_serving(server, service):
    with open_channel(server.address) as channel:
        asked = health_pb2.HealthCheckRequest(service=service)
        status = health_pb2_grpc.HealthStub(channel).Check(asked, timeout=10).status
    return status == health_pb2.HealthCheckResponse.SERVING


def half_done_run(cluster, faulty):
    calls = faulty.calls
    name = cluster.client.create_run(MODEL, "many", run_settings(shots=[0, 32], concurrency=2)).name
    wait_until(lambda: faulty.calls > calls + 4, "the first calls")
    return name


def damage_to(name, cluster, faulty):
    client = cluster.client
    run = client.wait(name)
    assert run.state == run_pb2.RUN_STATE_SUCCEEDED, run.failure
    answers, item_ids = list(client.list_answers(name)), [f"q{n}" for n in range(64)]
    found = audit(run, client.get_report(name), answers, item_ids, faulty.may_be_errors)
    assert found.pop("answers") == 128
    return +found


def test_a_frozen_database_fails_calls_and_readiness_but_not_liveness_or_the_run(cluster, faulty):
    name = half_done_run(cluster, faulty)
    servers = cluster.servers["orchestrator 1"], cluster.servers["scoring 1"]
    with open_channel(servers[0].address) as channel, cluster.frozen("postgres"):
        stub = orchestrator_pb2_grpc.OrchestratorServiceStub(channel)
        call = stub.GetRun.future(orchestrator_pb2.GetRunRequest(name=name), timeout=60)
        assert (call.code(), "database" in call.details()) == (grpc.StatusCode.UNAVAILABLE, True)
        wait_until(lambda: not any(is_serving(each, "readiness") for each in servers), "readiness to fail")
        assert all(is_serving(each, "") for each in servers)
    wait_until(lambda: all(is_serving(each, "readiness") for each in servers), "readiness to return")
    assert not damage_to(name, cluster, faulty)


def test_a_run_says_what_it_waits_for_during_a_partition_and_goes_on_after_it(cluster, faulty):
    name = half_done_run(cluster, faulty)
    with ExitStack() as cuts:
        for number in (1, 2):
            cuts.enter_context(cluster.partitioned(f"orchestrators to scoring {number}", lossy=number == 1))
        wait_until(lambda: "scoring service" in cluster.client.get_run(name).waiting_for, "the wait to show")
    assert not damage_to(name, cluster, faulty)


def test_mixed_faults_beside_a_flood_cost_no_answer_and_no_tick(cluster, faulty):
    faults = [
        *(Fault(kind, name) for kind, spoilers in SPOILERS.items() for name in spoilers),
        Fault("partition", "orchestrators to inference 1", 0.5, lossy=True),
        Fault("freeze", "inference 2", 0.5),
        Fault("kill", "scoring 2"),
    ]
    outcome = MixedFaults(cluster, faulty, tick_seconds=5).play(faults)
    assert not outcome.damage, outcome
    assert outcome.faults.total() == len(faults)
    assert all(outcome.counts[name] for name in ("errors", "runs of the suite", "refusals of a full queue"))
