"""Reads what succeeded runs came to: summaries, stored verdicts and comparisons."""

from collections.abc import Callable
from functools import lru_cache

from tacit.core.errors import DataError
from tacit.core.report import RunState
from tacit.measures.matrix import RunRecord
from tacit.runtime import resources
from tacit.runtime.errors import FailedPreconditionError, InvalidArgumentError
from tacit.runtime.page_numbers import number_in
from tacit.scoring.store.pages import list_answers
from tacit.scoring.store.runs import RunStore, read_published
from tacit.scoring.summaries import why_no_verdict
from tacit.v1 import comparison_pb2, gate_pb2, report_pb2, scoring_pb2
from tacit.verdicts.compare import compare
from tacit.verdicts.comparison import comparison_to_proto
from tacit.verdicts.verdict import verdict_to_proto

_MOST_SUMMARIES = 1_000
_MOST_COMPARED = 16
_COMPARISONS_KEPT = 4


class History:
    def __init__(self, store: RunStore, record_of: Callable[[str], RunRecord]) -> None:
        self._store, self._record_of = store, record_of
        # A succeeded run never changes, so the later pages of a comparison cost nothing.
        self._comparison = lru_cache(_COMPARISONS_KEPT)(self._compared)

    def summaries(self, request: scoring_pb2.SummarizeRunsRequest) -> scoring_pb2.SummarizeRunsResponse:
        if len(request.runs) > _MOST_SUMMARIES:
            raise InvalidArgumentError(f"runs: name at most {_MOST_SUMMARIES:,}")
        return scoring_pb2.SummarizeRunsResponse(summaries=self._store.summaries(list(request.runs)))

    def verdict(self, name: str) -> gate_pb2.Verdict:
        with self._store.reading(name) as (connection, run_id, run):
            if run.state is not RunState.SUCCEEDED:
                raise FailedPreconditionError(f"{name} has no verdict, as it has not succeeded")
            report, check = read_published(connection, run_id)
        if check is None:
            raise FailedPreconditionError(
                f"{name} has no verdict, as it had no baseline or limit; decide one with `tacit gate`"
            )
        if check.verdict is None:
            raise FailedPreconditionError(why_no_verdict(report))
        return verdict_to_proto(check.verdict)

    def answers(self, request: report_pb2.ListAnswersRequest) -> report_pb2.ListAnswersResponse:
        with self._store.reading(request.run) as handle:
            page = list_answers(handle, request.page_size, request.page_token, request)
        # After the read, since pruning may have begun during it.
        self._require_answers(request.run)
        return page

    def compare(self, request: comparison_pb2.CompareRunsRequest) -> comparison_pb2.CompareRunsResponse:
        if not 1 <= len(request.runs) <= _MOST_COMPARED:
            raise InvalidArgumentError(f"runs: name 1 to {_MOST_COMPARED} runs to compare with the baseline")
        start = number_in(request.page_token) or 0
        end = start + resources.page_size(request.page_size, 1_000, 20_000)
        for name in (request.baseline, *request.runs):
            self._require_answers(name)
        page = comparison_pb2.CompareRunsResponse(
            comparison=self._comparison(request.baseline, *request.runs)
        )
        for contrast in page.comparison.contrasts:
            earlier = page.total_size
            page.total_size += len(contrast.flips)
            del contrast.flips[max(end - earlier, 0) :]
            del contrast.flips[: max(start - earlier, 0)]
        if end < page.total_size:
            page.next_page_token = resources.token_of(b"%d" % end)
        return page

    def _require_answers(self, name: str) -> None:
        with self._store.reading(name) as handle:
            handle.run.require_answers()

    def _compared(self, *names: str) -> comparison_pb2.Comparison:
        baseline, *others = map(self._record_of, names)
        try:
            return comparison_to_proto(compare(baseline, others))
        except DataError as error:
            raise FailedPreconditionError(str(error)) from None
