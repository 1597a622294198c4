"""A run that is in a folder or on a server."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from tacit.client import Client
from tacit.core.answers import Answer
from tacit.core.errors import DataError
from tacit.core.report import Report
from tacit.core.wire import answer_from_proto, report_from_proto
from tacit.measures.matrix import RunRecord
from tacit.reports.run_folder import read_answers, read_report


def is_run_name(place: Path) -> bool:
    """A folder of that name comes first."""
    return place.parent == Path("runs") and not place.exists()


class PlacedRun:
    """A run's folder, or runs/ID on the client's server."""

    def __init__(self, place: Path, client: Client | None = None) -> None:
        self.place, self.name = place, place.as_posix()
        is_name = is_run_name(place)
        if is_name and not client:
            raise DataError(f"{place}: no such folder; for a run on a server, add --server HOST:PORT")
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
