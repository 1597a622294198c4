"""Writes a run's results to a folder."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import grpc

from tacit.api.out_folder import replacing
from tacit.cli.terminal import err, plain
from tacit.client import Client, TacitError
from tacit.core.answers import Answer
from tacit.core.report import Report
from tacit.core.wire import answer_from_proto, report_from_proto
from tacit.reports.html.pages import PAGE_FILE, run_page
from tacit.reports.html.samples import sample_items
from tacit.reports.html.thumbnails import thumbnail
from tacit.reports.run_folder import ANSWERS_FILE, REPORT_FILE


def download_results(client: Client, name: str, folder: Path) -> Report:
    report = report_from_proto(client.get_report(name))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with replacing(folder / ANSWERS_FILE) as file:
            sample = sample_items(written(map(answer_from_proto, client.list_answers(name)), file))
    except TacitError as error:
        if error.code is not grpc.StatusCode.FAILED_PRECONDITION:
            raise
        # Retention prunes answers, and keeps the report.
        err.print(plain(f"Warning: there is no {ANSWERS_FILE}: {error}", "yellow"))
        sample = sample_items([])
    # The page of an earlier attempt must not stay beside the new report.
    (folder / PAGE_FILE).unlink(missing_ok=True)
    with replacing(folder / REPORT_FILE) as file:
        file.write(report.model_dump_json(indent=2) + "\n")
    with replacing(folder / PAGE_FILE) as file:
        file.write(run_page(report, sample, _ServerThumbnails(client, name)))
    return report


def written(answers: Iterable[Answer], file: TextIO) -> Iterator[Answer]:
    """Pass the answers on, and write each as a line of answers.jsonl."""
    for answer in answers:
        file.write(answer.model_dump_json() + "\n")
        yield answer


@dataclass
class _ServerThumbnails:
    """A page without pictures is better than none, so a fault only ends the asking."""

    client: Client
    run: str
    has_failed: bool = False

    def __call__(self, sha256: str, image: str) -> str | None:
        try:
            return None if self.has_failed else thumbnail(self.client.get_picture(self.run, sha256))
        except TacitError as error:
            if error.code is not grpc.StatusCode.NOT_FOUND:
                self.has_failed = True
                err.print(plain(f"Warning: {PAGE_FILE} lacks some pictures: {error}", "yellow"))
            return None
