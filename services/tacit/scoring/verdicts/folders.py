"""A run's --out folder as the input of a verdict."""

from pathlib import Path

from tacit.scoring.run_folder import read_answers, read_report
from tacit.scoring.verdicts.graded import RunRecord


def read_run(folder: Path) -> RunRecord:
    return RunRecord(read_report(folder), read_answers(folder), str(folder))
