"""The three real services, as processes, with mutual TLS, tokens and traces on every hop."""

import hashlib
import json
import os
import re
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import grpc
import pytest
import yaml
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from tacit.client.channels import open_channel
from tacit.client.credentials import Credentials
from tacit.v1 import inference_pb2, orchestrator_pb2, orchestrator_pb2_grpc, report_pb2, run_pb2, scoring_pb2
from tests.runtime.servers import ACCESS_TOKENS, TOKENS, Certificates, attributes, otlp_receiver
from tests.support.hosted_openai import OpenAIServer
from tests.support.programs import Program, free_port, wait_until

Code = grpc.StatusCode
PROTOS = {"orchestrator": orchestrator_pb2, "inference": inference_pb2, "scoring": scoring_pb2}
METHODS = [
    pytest.param(name, method, id=f"{name}-{method.name}")
    for name, module in PROTOS.items()
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]
ROLES = ["viewer", "submitter", "admin"]
SUBMITTING = {
    "CreateRun",
    "CancelRun",
    "ResumeRun",
    "EstimateRun",
    "UploadDataset",
    "FindMissingPictures",
    "CreateGate",
    "ResetGate",
}
MODEL_KEY = "sk-scripted-0123456789"
REPLY = "Answer: A. These words belong in the report alone."


@dataclass
class SecuredStack:
    folder: Path
    certificates: Certificates
    model: OpenAIServer
    spans: list
    addresses: dict

    def channel(self, service, token):
        return open_channel(self.addresses[service], self.certificates.credentials(token))

    def log(self, service):
        return (self.folder / f"{service}.log").read_text()


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    certificates = Certificates.issue(folder)
    ports = {name: free_port() for name in PROTOS}
    addresses = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
    with ExitStack() as cleanup:
        model = cleanup.enter_context(OpenAIServer(lambda asked: REPLY, key=MODEL_KEY))
        collector, spans = cleanup.enter_context(otlp_receiver())
        shared = {name: str(path) for name, path in certificates.mutual_settings().items()}
        shared |= {"access_tokens": ACCESS_TOKENS, "otlp_endpoint": collector, "log_level": "debug"}
        own = {
            "scoring": {},
            "inference": {"model": "openai/scripted", "base_url": model.base_url},
            "orchestrator": {
                "peer_token": TOKENS["admin"],
                "scoring_address": addresses["scoring"],
                "models": {"prod": [addresses["inference"]]},
            },
        }
        environment = os.environ | {"OPENAI_API_KEY": MODEL_KEY, "OTEL_BSP_SCHEDULE_DELAY": "100"}
        programs = []
        for name, settings in own.items():
            config = folder / f"{name}.yaml"
            config.write_text(yaml.safe_dump(shared | settings | {"port": ports[name], "metrics_port": 0}))
            command = [Path(sys.executable).with_name("tacit"), "serve", name, "--config", config]
            programs.append(Program(command, folder / f"{name}.log", cwd=folder, env=environment))
            cleanup.callback(programs[-1].stop)
        for program in programs:
            program.wait_until(lambda log=program.log: "is serving" in log.read_text(), "serving")
        yield SecuredStack(folder, certificates, model, spans, addresses)


def status_of(channel, method):
    """On the wire every call is a stream, and no bytes are a valid request of any type."""
    call = channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")
    try:
        list(call(iter([b""]), timeout=30))
    except grpc.RpcError as error:
        return error.code()
    return Code.OK


def lowest_role(service, name):
    if service == "orchestrator" and (
        (name.startswith(("Get", "List", "Watch")) and name != "ListAuditEvents")
        or name in ("GateRun", "CompareRuns")
    ):
        return "viewer"
    return "submitter" if service == "orchestrator" and name in SUBMITTING else "admin"


@pytest.fixture(scope="module")
def run(stack):
    settings = run_pb2.RunSettings(shots=[0, 4], limit=8)
    request = orchestrator_pb2.CreateRunRequest(
        run=run_pb2.Run(model="prod", dataset="starter", settings=settings)
    )
    with stack.channel("orchestrator", TOKENS["submitter"]) as channel:
        stub = orchestrator_pb2_grpc.OrchestratorServiceStub(channel)
        name = stub.CreateRun(request, timeout=60).name
        *_, finished = stub.WatchRun(orchestrator_pb2.WatchRunRequest(name=name), timeout=120)
    assert finished.state == run_pb2.RUN_STATE_SUCCEEDED, finished.failure
    return finished


@pytest.mark.parametrize(("service", "method"), METHODS)
def test_every_rpc_needs_a_token_of_its_role(stack, service, method):
    def status_with(token):
        with stack.channel(service, token) as channel:
            return status_of(channel, method)

    assert status_with(None) == Code.UNAUTHENTICATED
    assert status_with("unknown-0123456789abcdef") == Code.UNAUTHENTICATED
    rank = ROLES.index(lowest_role(service, method.name))
    for role in ROLES[:rank]:
        assert status_with(TOKENS[role]) == Code.PERMISSION_DENIED
    for role in ROLES[rank:]:
        assert status_with(TOKENS[role]) in (Code.OK, Code.INVALID_ARGUMENT, Code.NOT_FOUND)


@pytest.mark.parametrize("service", PROTOS)
def test_every_service_needs_a_client_certificate(stack, service):
    (descriptor,) = PROTOS[service].DESCRIPTOR.services_by_name.values()
    for authority in (None, stack.certificates.ca):
        with open_channel(stack.addresses[service], Credentials(TOKENS["admin"], authority)) as channel:
            assert status_of(channel, descriptor.methods[0]) == Code.UNAVAILABLE


def test_a_viewer_reads_the_report_of_a_submitters_run(stack, run):
    with stack.channel("orchestrator", TOKENS["viewer"]) as channel:
        stub = orchestrator_pb2_grpc.OrchestratorServiceStub(channel)
        report = stub.GetReport(report_pb2.GetReportRequest(run=run.name), timeout=30)
    answered = sum(result.outcomes["answered"] for result in report.results if result.category == "all")
    assert answered == run.progress.total == 8 * 3  # easy, medium, and medium with shots


def test_one_trace_spans_the_three_services(stack, run):
    trace_id = hashlib.sha256(run.name.encode()).digest()[:16]

    def hops():
        spans = [(service, span) for service, span in stack.spans if span.trace_id == trace_id]
        callers = {span.span_id: service for service, span in spans if span.kind == Span.SPAN_KIND_CLIENT}
        assert all(attributes(span)["tacit.run"] == run.name for _, span in spans)
        return {(callers.get(span.parent_span_id), service, span.name) for service, span in spans}

    expected = {
        ("tacit-orchestrator", "tacit-inference", "tacit.v1.InferenceService/Infer"),
        ("tacit-orchestrator", "tacit-scoring", "tacit.v1.ScoringService/RecordAnswers"),
        ("tacit-orchestrator", "tacit-scoring", "tacit.v1.ScoringService/CloseRun"),
    }
    wait_until(lambda: expected <= hops(), "the run's spans", timeout=20)


@pytest.mark.parametrize("service", PROTOS)
def test_logs_carry_the_run_and_nothing_private(stack, run, service):
    # gRPC's C core reports refused handshakes in plain text.
    lines = [
        line
        for line in stack.log(service).splitlines()
        if not re.match(r"[IWE]\d{4} |WARNING: All log", line)
    ]
    assert run.name in {json.loads(line).get("run") for line in lines}
    recorded = stack.log(service) + str(stack.spans)
    for private in (*TOKENS.values(), MODEL_KEY, REPLY, *(asked.question for asked in stack.model.asked)):
        assert private not in recorded


@pytest.mark.parametrize("role", ROLES)
def test_a_caller_is_told_its_role(stack, role):
    with stack.channel("orchestrator", TOKENS[role]) as channel:
        stub = orchestrator_pb2_grpc.OrchestratorServiceStub(channel)
        caller = stub.GetCaller(orchestrator_pb2.GetCallerRequest(), timeout=30)
    name = f"token-{hashlib.sha256(TOKENS[role].encode()).hexdigest()[:8]}"
    assert caller == orchestrator_pb2.Caller(
        role=f"ACCESS_ROLE_{role.upper()}", token_required=True, name=name
    )
