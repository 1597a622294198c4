"""Lists runs with what they came to. Scoring keeps a summary of each, so no answer or report is read."""

from tacit.core.report import RunState
from tacit.orchestrator.cluster.peers import Peers
from tacit.orchestrator.execution.summaries import summaries
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.runs import RunStore
from tacit.orchestrator.store.suites import SuiteStore
from tacit.orchestrator.suites.suites import baseline_of, current_series
from tacit.runtime import resources
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.page_numbers import number_in
from tacit.v1 import history_pb2

_STATES = {state.proto: state for state in RunState}


class History:
    def __init__(self, runs: RunStore, suites: SuiteStore, models: ModelRegistry, peers: Peers) -> None:
        self._runs, self._suites, self._models, self._peers = runs, suites, models, peers

    def summary(self, name: str) -> history_pb2.RunSummary:
        return summaries(self._peers, [self._runs.get(resources.id_in(name, "runs"))])[0]

    def summaries(self, request: history_pb2.ListRunSummariesRequest) -> history_pb2.ListRunSummariesResponse:
        if request.state and request.state not in _STATES:
            raise InvalidArgumentError(f"state: is unknown; use one of {', '.join(RunState)}")
        size = resources.page_size(request.page_size)
        before, state = number_in(request.page_token), _STATES.get(request.state)
        found = self._runs.newest(request.model, request.suite, before, size + 1, state)
        page, token = resources.page_of(found, size, lambda run: str(run.number))
        return history_pb2.ListRunSummariesResponse(
            summaries=summaries(self._peers, page), next_page_token=token
        )

    def trends(self, request: history_pb2.ListTrendsRequest) -> history_pb2.ListTrendsResponse:
        if request.run_count < 0:
            raise InvalidArgumentError("run_count: is negative; give 0 for the default")
        suites = {suite.id: suite for suite in self._suites.all()}
        scheduled = {(suite.id, model) for suite in suites.values() for model in suite.message.models}
        current = current_series(suites.values(), self._models.all())
        pairs = list(scheduled | self._runs.suites_and_models())
        size = resources.page_size(request.page_size, most=200)
        page, token = resources.page_by_name(pairs, size, request.page_token, " ".join)
        latest = [
            self._runs.newest(model, suite, None, min(request.run_count or 20, 100)) for suite, model in page
        ]
        found = iter(summaries(self._peers, [run for runs in latest for run in runs]))
        trends = [
            history_pb2.Trend(
                suite=suite,
                model=model,
                summaries=[next(found) for _ in runs],
                baseline=baseline_of(self._runs, suites[suite], model) if (suite, model) in scheduled else "",
                retired=(suite, model) not in current,
            )
            for (suite, model), runs in zip(page, latest, strict=True)
        ]
        return history_pb2.ListTrendsResponse(trends=trends, next_page_token=token)
