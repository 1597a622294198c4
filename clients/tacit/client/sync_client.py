"""The blocking client."""

import os
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

import grpc
from google.protobuf.field_mask_pb2 import FieldMask
from tenacity import Retrying

from tacit.client.channels import open_channel
from tacit.client.credentials import Credentials
from tacit.client.errors import Reconnection, explained
from tacit.v1 import (
    audit_pb2,
    comparison_pb2,
    dataset_pb2,
    gate_pb2,
    history_pb2,
    orchestrator_pb2_grpc,
    report_pb2,
    run_pb2,
    suite_pb2,
)
from tacit.v1 import orchestrator_pb2 as pb

DEFAULT_ADDRESS = "127.0.0.1:50051"
if TYPE_CHECKING:
    from tacit.core.items import Item
    from tacit.datasets.dataset import Dataset

ENDED = (run_pb2.RUN_STATE_SUCCEEDED, run_pb2.RUN_STATE_FAILED, run_pb2.RUN_STATE_CANCELLED)
T = TypeVar("T")


class Client:
    """Talks to an orchestrator. Credentials default to the TACIT_TOKEN and TACIT_TLS* variables.

    Once a server has answered, calls that are safe to repeat wait `reconnect_seconds` for it to come back.
    A `channel` is used as it is, in place of one opened with the credentials.
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        credentials: Credentials | None = None,
        reconnect_seconds: float = 60,
        channel: grpc.Channel | None = None,
    ) -> None:
        self.address = address
        self.credentials = credentials or Credentials.from_environment()
        self._reconnect_seconds = reconnect_seconds
        self._has_answered = False
        self._channel = channel or open_channel(address, self.credentials)
        self._stub = orchestrator_pb2_grpc.OrchestratorServiceStub(self._channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def create_run(
        self,
        model: str,
        dataset: str = "starter",
        settings: run_pb2.RunSettings | None = None,
        *,
        shot_pool: Sequence[dataset_pb2.Shot] = (),
        baseline: str = "",
        request_id: str = "",
        rules: gate_pb2.GateRules | None = None,
        helpfulness_dataset: str = "",
        baseline_answers: gate_pb2.BaselineAnswers | None = None,
    ) -> run_pb2.Run:
        run = run_pb2.Run(
            model=model,
            dataset=dataset,
            settings=settings,
            shot_pool=shot_pool,
            baseline=baseline,
            helpfulness_dataset=helpfulness_dataset,
        )
        request = pb.CreateRunRequest(
            run=run, request_id=request_id or uuid.uuid4().hex, rules=rules, baseline_answers=baseline_answers
        )
        return self._call(self._stub.CreateRun, request)

    def estimate_run(
        self,
        dataset: str = "starter",
        settings: run_pb2.RunSettings | None = None,
        *,
        shot_pool: Sequence[dataset_pb2.Shot] = (),
        rules: gate_pb2.GateRules | None = None,
    ) -> pb.RunEstimate:
        run = run_pb2.Run(dataset=dataset, settings=settings, shot_pool=shot_pool)
        return self._call(self._stub.EstimateRun, pb.EstimateRunRequest(run=run, rules=rules))

    def list_run_images(
        self, dataset: str, settings: run_pb2.RunSettings, *, shot_pool: Sequence[dataset_pb2.Shot] = ()
    ) -> Sequence[str]:
        """The pictures that such a run needs, for `only_images` of `upload_dataset`."""
        run = run_pb2.Run(dataset=dataset, settings=settings, shot_pool=shot_pool)
        return self._call(self._stub.EstimateRun, pb.EstimateRunRequest(run=run, only_images=True)).images

    def get_run(self, name: str) -> run_pb2.Run:
        return self._call(self._stub.GetRun, pb.GetRunRequest(name=name))

    def list_runs(self, *, model: str = "", suite: str = "") -> Iterator[run_pb2.Run]:
        for page in self._pages(self._stub.ListRuns, pb.ListRunsRequest(model=model, suite=suite)):
            yield from page.runs

    def get_run_summary(self, name: str) -> history_pb2.RunSummary:
        return self._call(self._stub.GetRunSummary, history_pb2.GetRunSummaryRequest(run=name))

    def list_run_summaries(self, /, **fields: Any) -> Iterator[history_pb2.RunSummary]:
        """Newest first. It takes the fields of ListRunSummariesRequest, such as `model` and `suite`."""
        for page in self._pages(self._stub.ListRunSummaries, history_pb2.ListRunSummariesRequest(**fields)):
            yield from page.summaries

    def page_of_run_summaries(self, /, **fields: Any) -> history_pb2.ListRunSummariesResponse:
        return self._call(self._stub.ListRunSummaries, history_pb2.ListRunSummariesRequest(**fields))

    def list_trends(self, *, run_count: int = 0) -> Iterator[history_pb2.Trend]:
        """Each suite and model, with its latest runs."""
        for page in self._pages(self._stub.ListTrends, history_pb2.ListTrendsRequest(run_count=run_count)):
            yield from page.trends

    def watch_run(self, name: str) -> Iterator[run_pb2.Run]:
        """The run now and after each change, until it has ended."""
        reconnection = Reconnection(self._reconnect_seconds)
        run = self.get_run(name)
        yield run
        for attempt in reconnection.retrying(Retrying):
            with attempt, explained(self.address):
                while run.state not in ENDED:
                    call = self._stub.WatchRun(pb.WatchRunRequest(name=name))
                    try:
                        for latest in call:
                            reconnection.succeeded()
                            if latest != run:
                                yield (run := latest)
                    finally:
                        call.cancel()

    def wait(self, name: str) -> run_pb2.Run:
        """The run, once it has succeeded, failed or been cancelled."""
        *_, ended = self.watch_run(name)
        return ended

    def cancel_run(self, name: str) -> run_pb2.Run:
        return self._call(self._stub.CancelRun, pb.CancelRunRequest(name=name))

    def resume_run(
        self,
        name: str,
        *,
        max_tokens_total: int | None = None,
        concurrency: int | None = None,
        max_unread_ratio: float | None = None,
    ) -> run_pb2.Run:
        request = pb.ResumeRunRequest(
            name=name,
            max_tokens_total=max_tokens_total,
            concurrency=concurrency,
            max_unread_ratio=max_unread_ratio,
        )
        return self._call(self._stub.ResumeRun, request)

    def get_report(self, name: str) -> report_pb2.Report:
        return self._call(self._stub.GetReport, report_pb2.GetReportRequest(run=name))

    def list_answers(self, /, name: str, **filters: Any) -> Iterator[report_pb2.Answer]:
        """The filters are those of ListAnswersRequest, such as `query="nurse"` or `shots=[32]`."""
        for page in self._pages(self._stub.ListAnswers, report_pb2.ListAnswersRequest(run=name, **filters)):
            yield from page.answers

    def page_of_answers(self, /, name: str, **fields: Any) -> report_pb2.ListAnswersResponse:
        """It takes the fields of ListAnswersRequest."""
        return self._call(self._stub.ListAnswers, report_pb2.ListAnswersRequest(run=name, **fields))

    def get_answer(self, name: str, item_id: str, shots: int = 0, variant: str = "") -> report_pb2.Answer:
        request = report_pb2.GetAnswerRequest(run=name, item_id=item_id, shots=shots, variant=variant)
        return self._call(self._stub.GetAnswer, request)

    def get_picture(self, name: str, sha256: str) -> bytes:
        return self._call(self._stub.GetPicture, pb.GetPictureRequest(run=name, sha256=sha256)).data

    def gate_run(
        self,
        name: str,
        baseline: str = "",
        rules: gate_pb2.GateRules | None = None,
        *,
        helpfulness_run: str = "",
        helpfulness_baseline: str = "",
    ) -> gate_pb2.Verdict:
        request = gate_pb2.GateRunRequest(
            run=name,
            baseline=baseline,
            rules=rules,
            helpfulness_run=helpfulness_run,
            helpfulness_baseline=helpfulness_baseline,
        )
        return self._call(self._stub.GateRun, request)

    def create_gate(self, /, **fields: Any) -> pb.Gate:
        """It takes the fields of CreateGateRequest. Repeat it until the gate is `done`."""
        return self._call(self._stub.CreateGate, pb.CreateGateRequest(**fields))

    def reset_gate(self, deployment: str) -> None:
        self._call_once(self._stub.ResetGate, pb.ResetGateRequest(deployment=deployment))

    def get_verdict(self, name: str) -> gate_pb2.Verdict:
        """The one that was stored when the run ended. `gate_run` decides anew."""
        return self._call(self._stub.GetVerdict, history_pb2.GetVerdictRequest(run=name))

    def compare_runs(self, baseline: str, names: Sequence[str]) -> comparison_pb2.Comparison:
        """With every flip."""
        request = comparison_pb2.CompareRunsRequest(baseline=baseline, runs=names, page_size=20_000)
        pages = self._pages(self._stub.CompareRuns, request)
        whole: comparison_pb2.Comparison = next(pages).comparison
        for page in pages:
            for contrast, more in zip(whole.contrasts, page.comparison.contrasts, strict=True):
                contrast.flips.extend(more.flips)
        return whole

    def list_mounts(self) -> Iterator[str]:
        """The names of the bundled and mounted data sets."""
        for page in self._pages(self._stub.ListMounts, pb.ListMountsRequest()):
            yield from page.names

    def upload_dataset(
        self,
        source: str | os.PathLike[str],
        columns: Mapping[str, str] | None = None,
        *,
        only_images: Collection[str] | None = None,
        read: "Callable[[Dataset], Iterator[Item]]" = lambda dataset: dataset.hashed_items(),
    ) -> dataset_pb2.Dataset:
        """Upload a data set that Tacit can read. Give the result's `name` to `create_run`.

        `columns` is as `--column`. With `only_images`, the other pictures are left for a later call.
        `read` lets the caller see the hashed items on their way.
        """
        from tacit.client.uploads import upload  # The loaders take long to import.

        return self._call(
            lambda path: upload(self._stub, path, columns, only_images, read), os.fspath(source)
        )

    def upload_pictures(self, name: str, dataset: "Dataset", images: Mapping[str, str]) -> None:
        """Send those that `upload_dataset` left for later. `images` gives the name for each SHA-256."""
        from tacit.client.uploads import upload_pictures

        self._call(lambda each: upload_pictures(self._stub, name, dataset, each), images)

    def list_models(self) -> Iterator[pb.Model]:
        for page in self._pages(self._stub.ListModels, pb.ListModelsRequest()):
            yield from page.models

    def create_model(self, alias: str, addresses: Sequence[str]) -> pb.Model:
        return self._call(
            self._stub.CreateModel, pb.CreateModelRequest(model=pb.Model(alias=alias, addresses=addresses))
        )

    def delete_model(self, alias: str) -> None:
        self._call_once(self._stub.DeleteModel, pb.DeleteModelRequest(name=f"models/{alias}"))

    def list_suites(self) -> Iterator[suite_pb2.Suite]:
        for page in self._pages(self._stub.ListSuites, suite_pb2.ListSuitesRequest()):
            yield from page.suites

    def get_suite(self, name: str) -> suite_pb2.Suite:
        return self._call(self._stub.GetSuite, suite_pb2.GetSuiteRequest(name=name))

    def create_suite(self, suite: suite_pb2.Suite) -> suite_pb2.Suite:
        return self._call_once(self._stub.CreateSuite, suite_pb2.CreateSuiteRequest(suite=suite))

    def update_suite(self, suite: suite_pb2.Suite, fields: Sequence[str] = ()) -> suite_pb2.Suite:
        """Replace these fields, such as "cron" or "settings.limit". By default, all of them."""
        request = suite_pb2.UpdateSuiteRequest(suite=suite, update_mask=FieldMask(paths=fields))
        return self._call(self._stub.UpdateSuite, request)

    def delete_suite(self, name: str) -> None:
        self._call_once(self._stub.DeleteSuite, suite_pb2.DeleteSuiteRequest(name=name))

    def trigger_suite(self, name: str) -> list[run_pb2.Run]:
        return list(self._call_once(self._stub.TriggerSuite, suite_pb2.TriggerSuiteRequest(name=name)).runs)

    def promote_baseline(
        self, suite: str, model: str, run: str = "", reason: str = ""
    ) -> suite_pb2.Promotion:
        """By default, the model's latest succeeded run in the suite."""
        request = suite_pb2.PromoteBaselineRequest(suite=suite, model=model, run=run, reason=reason)
        return self._call_once(self._stub.PromoteBaseline, request)

    def list_promotions(self, suite: str, *, model: str = "") -> Iterator[suite_pb2.Promotion]:
        request = suite_pb2.ListPromotionsRequest(suite=suite, model=model)
        for page in self._pages(self._stub.ListPromotions, request):
            yield from page.promotions

    def list_audit_events(self, *, caller: str = "", resource: str = "") -> Iterator[audit_pb2.AuditEvent]:
        """Who changed what, newest first."""
        request = audit_pb2.ListAuditEventsRequest(caller=caller, resource=resource)
        for page in self._pages(self._stub.ListAuditEvents, request):
            yield from page.events

    def get_caller(self) -> pb.Caller:
        """The name of this client's token, and what it may do."""
        return self._call(self._stub.GetCaller, pb.GetCallerRequest())

    def _call_once(self, method: Callable[[Any], T], request: object) -> T:
        with explained(self.address):
            response = method(request)
        self._has_answered = True
        return response

    def _call(self, method: Callable[[Any], T], request: object) -> T:
        reconnection = Reconnection(self._reconnect_seconds if self._has_answered else 0)
        return reconnection.retrying(Retrying)(lambda: self._call_once(method, request))

    def _pages(self, method: Callable[[Any], Any], request: Any) -> Iterator[Any]:
        while True:
            yield (page := self._call(method, request))
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token
