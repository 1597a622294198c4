"""Runs that are in folders or on a server, and their comparison."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from tacit.api.downloads import ServerThumbnails
from tacit.api.results import thumbnails_of
from tacit.client import Client
from tacit.core.answers import Answer
from tacit.core.errors import DataError
from tacit.core.report import Report
from tacit.core.wire import answer_from_proto, report_from_proto
from tacit.datasets.files.fields import Columns
from tacit.measures.matrix import RunRecord
from tacit.reports.html.comparison_page import comparison_page
from tacit.reports.html.thumbnails import Thumbnails
from tacit.reports.run_folder import read_answers, read_report
from tacit.verdicts.compare import compare
from tacit.verdicts.comparison import Comparison, comparison_from_proto


class PlacedRun:
    """A run's folder, or runs/ID on the client's server. A folder of that name comes first."""

    def __init__(self, place: Path, client: Client | None = None) -> None:
        self.place, self.name = place, place.as_posix()
        is_name = place.parent == Path("runs") and not place.exists()
        if is_name and not client:
            raise DataError(
                f"{place}: there is no such folder; for a run on a server, add --server HOST:PORT"
            )
        self.client = client if is_name else None

    @cached_property
    def report(self) -> Report:
        return (
            report_from_proto(self.client.get_report(self.name)) if self.client else read_report(self.place)
        )

    def answers(self) -> Iterator[Answer]:
        if self.client:
            yield from map(answer_from_proto, self.client.list_answers(self.name))
        else:
            yield from read_answers(self.place)

    def record(self) -> RunRecord:
        return RunRecord(self.report, self.answers(), str(self.place))


def compare_placed(baseline: PlacedRun, others: Sequence[PlacedRun]) -> Comparison:
    """A server that has all the runs compares them itself, so no answer is downloaded."""
    if baseline.client and all(run.client for run in others):
        return comparison_from_proto(
            baseline.client.compare_runs(baseline.name, [run.name for run in others])
        )
    return compare(baseline.record(), [run.record() for run in others])


def page_of_comparison(
    comparison: Comparison,
    runs: Sequence[PlacedRun],
    data: str | None,
    columns: Columns,
    warn: Callable[[str], None],
) -> str:
    """`runs` has the baseline first. Pictures come from the folders, from `data`, or from the server."""
    sources: list[Thumbnails] = [thumbnails_of([run.place for run in runs if not run.client], data, columns)]
    sources += [ServerThumbnails(run.client, run.name, warn) for run in runs if run.client]

    def thumbnail(sha256: str, image: str) -> str | None:
        return next(filter(None, (source(sha256, image) for source in sources)), None)

    return comparison_page(
        comparison, [run.report for run in runs], [run.answers() for run in runs], thumbnail
    )
