"""Makes a run the baseline of its model in a suite."""

from collections.abc import Iterable, Iterator

from tacit.core.report import RunState
from tacit.orchestrator.store.runs import Chunk, Plan, RunStore, StoredRun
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
        plan = self._suites.plan(suite.message)
        if found := self._suites.mismatches(suite.message, plan, run, model) or list(self._gaps(plan, run)):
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

    def _gaps(self, plan: Plan, run: StoredRun) -> Iterator[str]:
        """A gate would accept such a baseline, and then never pass for want of paired answers."""
        if run.settings.shots != plan.settings.shots:
            theirs, ours = (",".join(map(str, each.shots)) for each in (run.settings, plan.settings))
            yield f"its shot counts are {theirs}, and the suite's are {ours}"
        asked = _positions(self._runs.chunks(run.attempt.run_id)[: run.stage_end])
        if asked != (wanted := _positions(plan.chunks)):
            yield f"it asked another sample ({len(asked):,} items, and the suite asks {len(wanted):,})"

    def _latest(self, suite_id: str, model: str) -> str:
        for run in self._runs.newest(model, suite_id, None, 1, RunState.SUCCEEDED):
            return run.message.name
        raise FailedPreconditionError(
            f"no run of {model!r} has succeeded in this suite; trigger the suite, or name a run"
        )


def _positions(chunks: Iterable[Chunk]) -> set[int]:
    return {position for chunk in chunks for position in chunk.positions}
