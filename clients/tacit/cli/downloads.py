"""Writes a run's results to a folder."""

from pathlib import Path

from tacit.cli.out_folder import replacing
from tacit.client import Client
from tacit.scoring.report import Report, answer_from_proto, report_from_proto
from tacit.scoring.run_folder import ANSWERS_FILE, REPORT_FILE


def download_results(client: Client, name: str, folder: Path) -> Report:
    report = report_from_proto(client.get_report(name))
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / ANSWERS_FILE) as file:
        for answer in client.list_answers(name):
            file.write(answer_from_proto(answer).model_dump_json() + "\n")
    with replacing(folder / REPORT_FILE) as file:
        file.write(report.model_dump_json(indent=2) + "\n")
    return report
