"""Passes scoring's results on to clients, who talk only to the orchestrator."""

import grpc

from tacit.core.report import RunState
from tacit.orchestrator.cluster.peers import CALL_SECONDS, Peers
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.orchestrator.store.runs import RunStore, StoredRun
from tacit.runtime.errors import FailedPreconditionError, NotFoundError, ServiceError
from tacit.runtime.resources import id_in
from tacit.v1 import comparison_pb2, gate_pb2, history_pb2, report_pb2


class Results:
    def __init__(self, runs: RunStore, datasets: DatasetStore, peers: Peers) -> None:
        self._runs, self._datasets, self._peers = runs, datasets, peers

    def report(self, request: report_pb2.GetReportRequest) -> report_pb2.Report:
        run = self._run(request.run)
        try:
            with self._peers.scoring() as scoring:
                report = scoring.GetReport(request, timeout=CALL_SECONDS)
        except ServiceError as error:
            _raise_unless_never_opened(error, run)
            report = report_pb2.Report(
                run=request.run,
                model=run.message.model,
                dataset=run.message.dataset_display_name,
                suite=run.message.suite,
                create_time=run.message.create_time,
                settings=run.message.settings,
                usage=report_pb2.Usage(),
            )
        if run.state is not RunState.SUCCEEDED and report.state != RunState.SUCCEEDED.proto:
            # Scoring may have been down when the run stopped.
            report.state = run.state.proto
            report.ClearField("failure")
            if run.message.failure:
                report.failure = run.message.failure
        return report

    def answers(self, request: report_pb2.ListAnswersRequest) -> report_pb2.ListAnswersResponse:
        run = self._run(request.run)
        try:
            with self._peers.scoring() as scoring:
                return scoring.ListAnswers(request, timeout=CALL_SECONDS)
        except ServiceError as error:
            _raise_unless_never_opened(error, run)
            return report_pb2.ListAnswersResponse()

    def answer(self, request: report_pb2.GetAnswerRequest) -> report_pb2.Answer:
        key = report_pb2.ListAnswersRequest(
            run=request.run, item_ids=[request.item_id], shots=[request.shots], variant=request.variant
        )
        for answer in self.answers(key).answers:
            return answer
        variant = f" in the variant {request.variant[:80]!r}" if request.variant else ""
        raise NotFoundError(
            f"{request.run} has no answer for item {request.item_id[:80]!r} at {request.shots} shots{variant}"
        )

    def verdict(self, name: str) -> gate_pb2.Verdict:
        """The stored one. Raises FailedPreconditionError, with the reason, if there is none."""
        self._require_success(name, "has no verdict")
        with self._peers.scoring() as scoring:
            return scoring.GetVerdict(history_pb2.GetVerdictRequest(run=name), timeout=CALL_SECONDS)

    def compare(self, request: comparison_pb2.CompareRunsRequest) -> comparison_pb2.CompareRunsResponse:
        for name in dict.fromkeys([request.baseline, *request.runs]):
            self._require_success(name, "cannot be compared")
        with self._peers.scoring() as scoring:
            return scoring.CompareRuns(request, timeout=CALL_SECONDS)

    def gate(self, request: gate_pb2.GateRunRequest) -> gate_pb2.Verdict:
        with self._peers.scoring() as scoring:
            return scoring.GateRun(request, timeout=CALL_SECONDS)

    def picture(self, run_name: str, sha256: str) -> bytes:
        return self._datasets.picture_by_hash(self._run(run_name).dataset_id, sha256)

    def _require_success(self, name: str, consequence: str) -> None:
        if (state := self._run(name).state) is not RunState.SUCCEEDED:
            raise FailedPreconditionError(f"{name} {consequence}, as its state is '{state}'; finish the run")

    def _run(self, name: str) -> StoredRun:
        return self._runs.get(id_in(name, "runs"))


def _raise_unless_never_opened(error: ServiceError, run: StoredRun) -> None:
    if error.code is not grpc.StatusCode.NOT_FOUND or run.message.progress.done:
        raise error
