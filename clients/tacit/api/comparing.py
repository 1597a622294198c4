"""Compares runs that are in folders or on a server."""

from collections.abc import Callable, Sequence

from tacit.api.downloads import ServerThumbnails
from tacit.api.placed_runs import PlacedRun
from tacit.api.results import thumbnails_of
from tacit.datasets.files.fields import Columns
from tacit.reports.html.comparison_page import comparison_page
from tacit.reports.html.thumbnails import Thumbnails
from tacit.verdicts.compare import compare
from tacit.verdicts.comparison import Comparison, comparison_from_proto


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
