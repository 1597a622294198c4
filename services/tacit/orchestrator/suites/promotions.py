"""Makes a run the baseline of its model in a suite."""

from tacit.core.report import RunState
from tacit.orchestrator.store.runs import RunStore
from tacit.orchestrator.store.suites import SuiteStore
from tacit.orchestrator.suites.suites import Suites, baseline_of
from tacit.runtime import resources
from tacit.runtime.errors import FailedPreconditionError, InvalidArgumentError
from tacit.runtime.page_numbers import number_in
from tacit.v1 import suite_pb2

_LONGEST_REASON = 500


class Promotions:
    def __init__(self, suites: Suites, store: SuiteStore, runs: RunStore) -> None:
        self._suites, self._store, self._runs = suites, store, runs

    def promote(self, request: suite_pb2.PromoteBaselineRequest) -> suite_pb2.Promotion:
        suite, model = self._suites.stored(request.suite), request.model
        if model not in suite.message.models:
            raise InvalidArgumentError(
                f"model: {request.suite} does not run {model[:80]!r}; "
                f"name one of: {resources.choices(model, suite.message.models)}"
            )
        if len(request.reason) > _LONGEST_REASON or not request.reason.isprintable():
            raise InvalidArgumentError(f"reason: give one line of at most {_LONGEST_REASON} characters")
        run = self._runs.baseline(request.run or self._latest(suite.id, model))
        name = run.message.name
        if run.message.model != model:
            raise InvalidArgumentError(
                f"run: {name} is a run of {run.message.model!r}; name a run of {model!r}"
            )
        if found := self._suites.mismatches(suite.message, self._suites.plan(suite.message), run, model):
            raise FailedPreconditionError(
                f"the suite's runs could not be compared with {name}: {'; '.join(found)}. "
                "Trigger the suite, and promote its new run"
            )
        previous = baseline_of(self._runs, suite, model)
        return self._store.promote(suite, model, name, previous, request.reason)

    def list(self, request: suite_pb2.ListPromotionsRequest) -> suite_pb2.ListPromotionsResponse:
        suite, size = self._suites.stored(request.suite), resources.page_size(request.page_size)
        found = self._store.promotions(suite.id, request.model, number_in(request.page_token), size + 1)
        page, token = resources.page_of(found, size, lambda numbered: str(numbered[0]))
        return suite_pb2.ListPromotionsResponse(promotions=[each for _, each in page], next_page_token=token)

    def _latest(self, suite_id: str, model: str) -> str:
        for run in self._runs.newest(model, suite_id, None, 1, RunState.SUCCEEDED):
            return run.message.name
        raise FailedPreconditionError(
            f"no run of {model!r} has succeeded in this suite; trigger the suite, or name a run"
        )
