"""The Orchestrator service's RPCs. The work blocks, so each runs on a thread."""

import asyncio
import tempfile
import uuid
from asyncio import to_thread
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from typing import IO

from google.protobuf.empty_pb2 import Empty

from tacit.orchestrator.api.gates import Gates
from tacit.orchestrator.api.history import History
from tacit.orchestrator.api.results import Results
from tacit.orchestrator.api.upload import Upload
from tacit.orchestrator.api.watches import Watches
from tacit.orchestrator.cluster.peers import Peers
from tacit.orchestrator.execution.admission import Admission
from tacit.orchestrator.execution.runs import Runs
from tacit.orchestrator.store.audit import AuditLog
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.pictures import PictureStore
from tacit.orchestrator.suites.promotions import Promotions
from tacit.orchestrator.suites.suites import Suites, Tick
from tacit.runtime.access import Tokens, current_identity
from tacit.runtime.errors import UnavailableError
from tacit.runtime.resources import id_in, page_by_name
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


class OrchestratorServicer(orchestrator_pb2_grpc.OrchestratorServiceServicer):
    def __init__(
        self,
        runs: Runs,
        results: Results,
        watches: Watches,
        suites: Suites,
        tick: Tick,
        models: ModelRegistry,
        peers: Peers,
        pictures: PictureStore,
        new_upload: Callable[[IO[bytes]], Upload],
        catch_up: Callable[[], None],
        list_images: Callable[[run_pb2.Run], pb.RunEstimate],
        history: History,
        promotions: Promotions,
        mounts: Sequence[str],
        tokens: Tokens,
        gates: Gates,
        admission: Admission,
        audit_log: AuditLog,
    ) -> None:
        self._runs, self._results, self._watches = runs, results, watches
        self._suites, self._tick, self._models, self._peers = suites, tick, models, peers
        self._pictures, self._new_upload, self._reconcile = pictures, new_upload, catch_up
        self._list_images, self._history, self._promotions = list_images, history, promotions
        self._mounts, self._tokens, self._gates = mounts, tokens, gates
        self._admission, self._audit_log = admission, audit_log
        # Planning holds a data set's summary in memory, and must leave threads for the quick calls.
        self._planning = asyncio.Semaphore(2)

    async def CreateRun(self, request: pb.CreateRunRequest, context: object) -> run_pb2.Run:
        async with self._planning:
            return await to_thread(
                self._runs.create,
                request.run,
                request.request_id,
                rules=request.rules,
                given=request.baseline_answers if request.HasField("baseline_answers") else None,
            )

    async def EstimateRun(self, request: pb.EstimateRunRequest, context: object) -> pb.RunEstimate:
        async with self._planning:
            if request.only_images:
                return await to_thread(self._list_images, request.run)
            return await to_thread(self._runs.estimate, request.run, request.rules)

    async def GetRun(self, request: pb.GetRunRequest, context: object) -> run_pb2.Run:
        return (await to_thread(self._runs.get, request.name)).message

    async def ListRuns(self, request: pb.ListRunsRequest, context: object) -> pb.ListRunsResponse:
        return await to_thread(self._runs.list, request)

    async def WatchRun(self, request: pb.WatchRunRequest, context: object) -> AsyncIterator[run_pb2.Run]:
        async for run in self._watches.follow(id_in(request.name, "runs")):
            yield run

    async def CancelRun(self, request: pb.CancelRunRequest, context: object) -> run_pb2.Run:
        return await to_thread(self._runs.cancel, request.name)

    async def ResumeRun(self, request: pb.ResumeRunRequest, context: object) -> run_pb2.Run:
        return await to_thread(self._runs.resume, request)

    async def GetReport(self, request: report_pb2.GetReportRequest, context: object) -> report_pb2.Report:
        return await to_thread(self._results.report, request)

    async def ListAnswers(
        self, request: report_pb2.ListAnswersRequest, context: object
    ) -> report_pb2.ListAnswersResponse:
        return await to_thread(self._results.answers, request)

    async def GetAnswer(self, request: report_pb2.GetAnswerRequest, context: object) -> report_pb2.Answer:
        return await to_thread(self._results.answer, request)

    async def GetRunSummary(
        self, request: history_pb2.GetRunSummaryRequest, context: object
    ) -> history_pb2.RunSummary:
        return await to_thread(self._history.summary, request.run)

    async def ListRunSummaries(
        self, request: history_pb2.ListRunSummariesRequest, context: object
    ) -> history_pb2.ListRunSummariesResponse:
        return await to_thread(self._history.summaries, request)

    async def ListTrends(
        self, request: history_pb2.ListTrendsRequest, context: object
    ) -> history_pb2.ListTrendsResponse:
        return await to_thread(self._history.trends, request)

    async def GetVerdict(self, request: history_pb2.GetVerdictRequest, context: object) -> gate_pb2.Verdict:
        return await to_thread(self._results.verdict, request.run)

    async def CompareRuns(
        self, request: comparison_pb2.CompareRunsRequest, context: object
    ) -> comparison_pb2.CompareRunsResponse:
        return await to_thread(self._results.compare, request)

    async def GateRun(self, request: gate_pb2.GateRunRequest, context: object) -> gate_pb2.Verdict:
        return await to_thread(self._results.gate, request)

    async def CreateGate(self, request: pb.CreateGateRequest, context: object) -> pb.Gate:
        async with self._planning:
            return await to_thread(self._gates.gate, request)

    async def ResetGate(self, request: pb.ResetGateRequest, context: object) -> Empty:
        await to_thread(self._gates.reset, request.deployment)
        return Empty()

    async def GetPicture(self, request: pb.GetPictureRequest, context: object) -> pb.Picture:
        return pb.Picture(data=await to_thread(self._results.picture, request.run, request.sha256))

    async def FindMissingPictures(
        self, request: pb.FindMissingPicturesRequest, context: object
    ) -> pb.FindMissingPicturesResponse:
        missing = await to_thread(self._pictures.missing, request.sha256s)
        return pb.FindMissingPicturesResponse(sha256s=missing)

    async def UploadDataset(
        self, request_iterator: AsyncIterator[pb.UploadDatasetRequest], context: object
    ) -> dataset_pb2.Dataset:
        with tempfile.TemporaryFile() as scratch:
            upload = self._new_upload(scratch)
            async for request in request_iterator:
                await to_thread(upload.take, request)
            return await to_thread(upload.finish)

    async def ListMounts(self, request: pb.ListMountsRequest, context: object) -> pb.ListMountsResponse:
        page, token = page_by_name(self._mounts, request.page_size, request.page_token, str)
        return pb.ListMountsResponse(names=page, next_page_token=token)

    async def ListModels(self, request: pb.ListModelsRequest, context: object) -> pb.ListModelsResponse:
        models = await to_thread(self._models.all)
        page, token = page_by_name(models, request.page_size, request.page_token, lambda model: model.alias)
        for model in page:
            model.serving_addresses.extend(a for a in model.addresses if a in self._peers.serving)
        return pb.ListModelsResponse(models=page, next_page_token=token)

    async def CreateModel(self, request: pb.CreateModelRequest, context: object) -> pb.Model:
        model = await to_thread(self._models.add, request.model.alias, request.model.addresses)
        await self._catch_up()
        return model

    async def DeleteModel(self, request: pb.DeleteModelRequest, context: object) -> Empty:
        await to_thread(self._suites.remove_model, id_in(request.name, "models"))
        await self._catch_up()
        return Empty()

    async def CreateSuite(self, request: suite_pb2.CreateSuiteRequest, context: object) -> suite_pb2.Suite:
        suite = await to_thread(self._suites.create, request.suite)
        await self._catch_up()
        return suite

    async def GetSuite(self, request: suite_pb2.GetSuiteRequest, context: object) -> suite_pb2.Suite:
        return await to_thread(self._suites.get, request.name)

    async def ListSuites(
        self, request: suite_pb2.ListSuitesRequest, context: object
    ) -> suite_pb2.ListSuitesResponse:
        suites = await to_thread(self._suites.all)
        page, token = page_by_name(suites, request.page_size, request.page_token, lambda suite: suite.id)
        listed = await to_thread(lambda: list(map(self._suites.with_baselines, page)))
        return suite_pb2.ListSuitesResponse(suites=listed, next_page_token=token)

    async def UpdateSuite(self, request: suite_pb2.UpdateSuiteRequest, context: object) -> suite_pb2.Suite:
        suite = await to_thread(self._suites.update, request.suite, request.update_mask.paths)
        await self._catch_up()
        return suite

    async def DeleteSuite(self, request: suite_pb2.DeleteSuiteRequest, context: object) -> Empty:
        await to_thread(self._suites.delete, request.name)
        await self._catch_up()
        return Empty()

    async def TriggerSuite(
        self, request: suite_pb2.TriggerSuiteRequest, context: object
    ) -> suite_pb2.TriggerSuiteResponse:
        suite = await to_thread(self._suites.stored, request.name)
        async with self._planning:
            runs = await to_thread(self._tick, suite, uuid.uuid4().hex)
        return suite_pb2.TriggerSuiteResponse(runs=runs)

    async def PromoteBaseline(
        self, request: suite_pb2.PromoteBaselineRequest, context: object
    ) -> suite_pb2.Promotion:
        async with self._planning:
            return await to_thread(self._promotions.promote, request)

    async def ListPromotions(
        self, request: suite_pb2.ListPromotionsRequest, context: object
    ) -> suite_pb2.ListPromotionsResponse:
        return await to_thread(self._promotions.list, request)

    async def ListAuditEvents(
        self, request: audit_pb2.ListAuditEventsRequest, context: object
    ) -> audit_pb2.ListAuditEventsResponse:
        return await to_thread(self._audit_log.list, request)

    async def GetCaller(self, request: pb.GetCallerRequest, context: object) -> pb.Caller:
        identity = current_identity.get()
        assert identity
        return pb.Caller(
            role=pb.AccessRole.Value(f"ACCESS_ROLE_{identity.role.name}"),
            token_required=bool(self._tokens),
            name=identity.name,
            own_runs_only=self._admission.is_kept_to_own_runs(),
        )

    async def _catch_up(self) -> None:
        # The change is stored, and the reconciler will finish this if a service is down now.
        with suppress(UnavailableError):
            await to_thread(self._reconcile)
