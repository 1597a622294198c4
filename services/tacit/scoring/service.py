"""The scoring service. Its RPCs convert messages, and keep the scorekeeper's work off the event loop."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import copy_context
from importlib import import_module
from typing import Any, TypeVar, TypeVarTuple

import grpc
from google.protobuf.empty_pb2 import Empty
from prometheus_client import CollectorRegistry

from tacit.core.report import RunState
from tacit.core.wire import report_to_proto
from tacit.runtime.database_watch import watching_database
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.serving import Service
from tacit.scoring.history import History
from tacit.scoring.metrics import ScoreCollector
from tacit.scoring.scorekeeper import Scorekeeper
from tacit.scoring.settings import ScoringSettings
from tacit.scoring.store.runs import RunStore
from tacit.scoring.stored_run import ScoringRun
from tacit.v1 import comparison_pb2, gate_pb2, history_pb2, report_pb2, run_pb2, scoring_pb2, scoring_pb2_grpc
from tacit.verdicts.looks import baseline_to_proto
from tacit.verdicts.rules import rules_from_proto
from tacit.verdicts.verdict import verdict_to_proto

# Together they stay within the 15 connections of SQLAlchemy's pool, with some left for /metrics.
_QUICK_THREADS = 8
_HEAVY_THREADS = 2
Context = grpc.aio.ServicerContext[Any, Any]
T = TypeVar("T")
Ts = TypeVarTuple("Ts")

_STOPPED = {state.proto: state for state in (RunState.FAILED, RunState.CANCELLED)}


class ScoringServicer(scoring_pb2_grpc.ScoringServiceServicer):
    def __init__(self, keeper: Scorekeeper, quick: Executor, heavy: Executor) -> None:
        """`heavy` does whatever reads a whole run, so that it cannot hold up answers or fill memory."""
        self._keeper, self._quick, self._heavy = keeper, quick, heavy
        self._history = History(keeper.store, keeper.record_of)

    async def OpenRun(self, request: scoring_pb2.OpenRunRequest, context: Context) -> run_pb2.Progress:
        return (await _on(self._quick, self._keeper.open_run, ScoringRun.from_request(request))).progress

    async def FindSettledAnswers(
        self, request: scoring_pb2.FindSettledAnswersRequest, context: Context
    ) -> scoring_pb2.FindSettledAnswersResponse:
        keys = await _on(self._quick, self._keeper.settled_answers, request.run, list(request.item_ids))
        return scoring_pb2.FindSettledAnswersResponse(
            keys=[scoring_pb2.AnswerKey(**key._asdict()) for key in keys]
        )

    async def RecordAnswers(
        self, requests: AsyncIterator[scoring_pb2.RecordAnswersRequest], context: Context
    ) -> AsyncIterator[run_pb2.Progress]:
        async for request in requests:
            yield await _on(self._quick, self._keeper.record, request)

    async def CloseRun(
        self, request: scoring_pb2.CloseRunRequest, context: Context
    ) -> scoring_pb2.CloseRunResponse:
        if request.state == run_pb2.RUN_STATE_SUCCEEDED:
            run = await _on(self._heavy, self._keeper.finish_run, request.run)
        elif state := _STOPPED.get(request.state):
            run = await _on(self._quick, self._keeper.stop_run, request.run, state, request.failure)
        else:
            raise InvalidArgumentError("state: use succeeded, failed or cancelled")
        return scoring_pb2.CloseRunResponse(
            state=run.state.proto,
            failure=run.report_stub.failure or "",
            progress=run.progress,
        )

    async def GetReport(self, request: report_pb2.GetReportRequest, context: Context) -> report_pb2.Report:
        return await _on(self._quick, lambda: report_to_proto(self._keeper.report(request.run)))

    async def ListAnswers(
        self, request: report_pb2.ListAnswersRequest, context: Context
    ) -> report_pb2.ListAnswersResponse:
        return await _on(self._quick, self._history.answers, request)

    async def SummarizeRuns(
        self, request: scoring_pb2.SummarizeRunsRequest, context: Context
    ) -> scoring_pb2.SummarizeRunsResponse:
        return await _on(self._quick, self._history.summaries, request)

    async def GetVerdict(self, request: history_pb2.GetVerdictRequest, context: Context) -> gate_pb2.Verdict:
        return await _on(self._quick, self._history.verdict, request.run)

    async def CompareRuns(
        self, request: comparison_pb2.CompareRunsRequest, context: Context
    ) -> comparison_pb2.CompareRunsResponse:
        return await _on(self._heavy, self._history.compare, request)

    async def RetireSeries(self, request: scoring_pb2.RetireSeriesRequest, context: Context) -> Empty:
        await _on(self._quick, self._keeper.retire_series, request.model, request.suite)
        return Empty()

    async def PlanSample(
        self, request: scoring_pb2.PlanSampleRequest, context: Context
    ) -> scoring_pb2.PlanSampleResponse:
        asked, available = request.items_asked, request.items_available
        needed = await _on(self._heavy, self._keeper.plan_sample, request.run, asked, available)
        return scoring_pb2.PlanSampleResponse(items_needed=needed)

    async def GateRun(self, request: gate_pb2.GateRunRequest, context: Context) -> gate_pb2.Verdict:
        rules = rules_from_proto(request.rules)
        if not request.baseline:
            rules.check_without_baseline()
        harmless = request.helpfulness_run, request.helpfulness_baseline
        return verdict_to_proto(
            await _on(self._heavy, self._keeper.gate_run, request.run, request.baseline, rules, *harmless)
        )

    async def GetBaselineAnswers(
        self, request: gate_pb2.GetBaselineAnswersRequest, context: Context
    ) -> gate_pb2.BaselineAnswers:
        return await _on(self._heavy, lambda: baseline_to_proto(self._keeper.record_of(request.run)))

    async def LookAtAnswers(
        self, request: gate_pb2.LookAtAnswersRequest, context: Context
    ) -> gate_pb2.LookAtAnswersResponse:
        return await _on(self._heavy, self._keeper.look, request)

    async def PruneAnswers(
        self, request: scoring_pb2.PruneAnswersRequest, context: Context
    ) -> scoring_pb2.PruneAnswersResponse:
        kept = [run for run in request.runs if not await _on(self._heavy, self._keeper.prune, run)]
        return scoring_pb2.PruneAnswersResponse(kept_runs=kept)


async def _on(executor: Executor, work: Callable[[*Ts], T], *arguments: *Ts) -> T:
    # The copied context carries the run id into logs and traces.
    context = copy_context()
    return await asyncio.wrap_future(executor.submit(lambda: context.run(work, *arguments)))


@asynccontextmanager
async def open_service(settings: ScoringSettings, registry: CollectorRegistry) -> AsyncIterator[Service]:
    async with AsyncExitStack() as stack:
        store = await asyncio.to_thread(RunStore, settings.database_url)
        stack.callback(store.engine.dispose)
        is_ready = stack.enter_context(watching_database(store.engine))
        quick, heavy = (ThreadPoolExecutor(count, "scoring") for count in (_QUICK_THREADS, _HEAVY_THREADS))
        for executor in (quick, heavy):
            stack.push_async_callback(asyncio.to_thread, executor.shutdown, cancel_futures=True)
        collector = ScoreCollector(store, settings.adhoc_expiry_seconds)
        registry.register(collector)
        stack.callback(registry.unregister, collector)
        servicer = ScoringServicer(Scorekeeper(store, registry), quick, heavy)
        # The first report would otherwise wait for it.
        heavy.submit(import_module, "scipy.special")
        yield Service(
            scoring_pb2.DESCRIPTOR.services_by_name["ScoringService"].full_name,
            lambda server: scoring_pb2_grpc.add_ScoringServiceServicer_to_server(servicer, server),
            is_ready=is_ready,
        )
