"""Writes a run's results to a folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import grpc

from tacit.api.sessions import Listener
from tacit.client import Client, TacitError
from tacit.core.report import Report
from tacit.core.wire import answer_from_proto, report_from_proto
from tacit.reports.html.pages import write_report
from tacit.reports.html.samples import sample_items
from tacit.reports.html.thumbnails import thumbnail
from tacit.reports.run_folder import ANSWERS_FILE, PAGE_FILE, replacing, written


def download_results(client: Client, name: str, folder: Path, listener: Listener | None = None) -> Report:
    warn = (listener or Listener()).warn
    report = report_from_proto(client.get_report(name))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with replacing(folder / ANSWERS_FILE) as file:
            sample = sample_items(written(map(answer_from_proto, client.list_answers(name)), file))
    except TacitError as error:
        if error.code is not grpc.StatusCode.FAILED_PRECONDITION:
            raise
        # Retention prunes answers, and keeps the report.
        warn(f"there is no {ANSWERS_FILE}: {error}")
        sample = sample_items([])
    write_report(folder, report, ServerThumbnails(client, name, warn), sample)
    return report


@dataclass
class ServerThumbnails:
    """A page without pictures is better than none, so a fault only ends the asking."""

    client: Client
    run: str
    warn: Callable[[str], None]
    has_failed: bool = False

    def __call__(self, sha256: str, image: str) -> str | None:
        try:
            return None if self.has_failed else thumbnail(self.client.get_picture(self.run, sha256))
        except TacitError as error:
            if error.code is not grpc.StatusCode.NOT_FOUND:
                self.has_failed = True
                self.warn(f"{PAGE_FILE} lacks some pictures: {error}")
            return None
