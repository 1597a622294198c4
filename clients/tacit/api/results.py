"""A finished run, and what can be done with it."""

import tempfile
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from tacit.api.gating import GateVerdict, Place, gate_runs
from tacit.api.judging import regraded
from tacit.api.sessions import Listener
from tacit.client.run_settings import gate_rules
from tacit.core.answers import Answer
from tacit.core.errors import DataError, quoted
from tacit.core.installing import install_advice
from tacit.core.report import Report, RunState
from tacit.datasets.dataset import open_dataset
from tacit.datasets.files.fields import Columns
from tacit.measures.matrix import RunRecord
from tacit.reports.documents.run_document import run_document
from tacit.reports.exports import (
    ANSWER_COLUMNS,
    answer_records,
    score_records,
    write_answers_csv,
    write_json_lines,
    write_scores_csv,
)
from tacit.reports.html.pages import run_page, write_report
from tacit.reports.html.samples import sample_items
from tacit.reports.html.thumbnails import Thumbnails, local_thumbnails
from tacit.reports.markdown import to_markdown
from tacit.reports.rereading import Rereading
from tacit.reports.run_folder import (
    ANSWERS_FILE,
    PAGE_FILE,
    RESULT_FILES,
    read_answers,
    read_report,
    replacing,
    written,
)
from tacit.verdicts.compare import compare
from tacit.verdicts.comparison import Comparison

if TYPE_CHECKING:
    import pandas


class RunFailedError(Exception):
    """A run ended without scores. Its answers are kept, and the same call resumes it."""

    def __init__(self, report: Report) -> None:
        state = "failed" if report.state is RunState.FAILED else f"is {report.state}"
        super().__init__(
            f"the run of {report.model} {state}" + (f": {report.failure}" if report.failure else "")
        )
        self.report = report


class Evaluation:
    """The results in a run's folder."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        self.report = read_report(self.folder)
        self.verdict: GateVerdict | None = None
        """Set by `evaluate`, if it was given a baseline or rules."""

    def answers(self) -> Iterator[Answer]:
        yield from read_answers(self.folder)

    def to_pandas(self) -> "pandas.DataFrame":
        """One row for each answer. A control's have a `variant`."""
        try:
            import pandas
        except ImportError:
            raise ImportError(f"to_pandas needs pandas; {install_advice('pandas')}") from None
        return pandas.DataFrame(answer_records(self.report, self.answers()), columns=ANSWER_COLUMNS)

    def gate(
        self,
        baseline: "Evaluation | Place | None" = None,
        helpfulness: "Evaluation | Place | None" = None,
        helpfulness_baseline: "Evaluation | Place | None" = None,
        **rules: Any,
    ) -> GateVerdict:
        """The rules are the fields of GateRules. One number for a floor or a ceiling applies everywhere."""
        before, *harmless = (
            each.folder if isinstance(each, Evaluation) else each
            for each in (baseline, helpfulness, helpfulness_baseline)
        )
        return gate_runs(self.folder, before, gate_rules(**rules), harmless[0], harmless[1])

    def compare(self, baseline: "Evaluation | str | PathLike[str]") -> Comparison:
        return compare(_record(baseline), [_record(self)])

    def export(
        self,
        file: TextIO,
        file_format: str = "markdown",
        table: str = "answers",
        data: str | None = None,
        columns: Columns | None = None,
    ) -> None:
        """Write markdown or html, or a table as csv or jsonl. `data` names the data set, for its pictures."""
        run, is_csv = self.report, file_format == "csv"
        if file_format == "markdown":
            file.write(to_markdown(run_document(run)))
        elif file_format == "html":
            file.write(
                run_page(run, sample_items(self.answers()), thumbnails_of([self.folder], data, columns))
            )
        elif file_format not in ("csv", "jsonl"):
            raise DataError(
                f"file_format: {quoted(file_format)} is unknown; use markdown, html, csv or jsonl"
            )
        elif table == "answers":
            (write_answers_csv if is_csv else write_json_lines)(answer_records(run, self.answers()), file)
        elif run.state is not RunState.SUCCEEDED:
            raise DataError(f"{self.folder}: has no scores, as its state is '{run.state}'; finish the run")
        elif rows := score_records(run, table):
            (write_scores_csv if is_csv else write_json_lines)(rows, file)
        else:
            raise DataError(f"{self.folder}: this run has no {table}; choose another --table")

    def reread(
        self,
        out: str | PathLike[str],
        data: str | None = None,
        max_unread_ratio: float | None = None,
        listener: Listener | None = None,
        columns: Columns | None = None,
        **judge: Any,
    ) -> "Evaluation":
        """Grade the stored replies again, into a new folder. Only a judge is asked.

        The further arguments are `judge` (the run's own by default), `grader`,
        `judge_base_url` and `judge_args`.
        """
        rereading, target = Rereading(self.report, str(self.folder), max_unread_ratio), Path(out).resolve()
        thumbnails = thumbnails_of([self.folder], data, columns)
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise DataError(
                f"--reread: {out} is not an empty folder, and nothing is overwritten; name a new one"
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".tacit-reread-", dir=target.parent) as scratch:
            draft = Path(scratch)
            with (
                regraded(rereading, self.answers(), data, columns, **judge) as answers,
                replacing(draft / ANSWERS_FILE) as file,
            ):
                scored = rereading.scored(written(answers, file))
            write_report(draft, scored, thumbnails)
            target.mkdir(exist_ok=True)
            # The report goes last: without it, the folder is not taken for a run.
            for name in RESULT_FILES:
                (draft / name).rename(target / name)
        tell = (listener or Listener()).tell
        tell(f"{rereading.changes.total():,} of {rereading.total:,} answers changed. Results are in {out}.")
        for (before, after), count in rereading.changes.most_common():
            tell(f"  {before} to {after}: {count:,}")
        return Evaluation(out)


def thumbnails_of(folders: Sequence[Path], data: str | None, columns: Columns | None = None) -> Thumbnails:
    return local_thumbnails(
        [folder / PAGE_FILE for folder in folders], open_dataset(data, columns) if data else None
    )


def _record(run: Evaluation | str | PathLike[str]) -> RunRecord:
    run = run if isinstance(run, Evaluation) else Evaluation(run)
    return RunRecord(run.report, run.answers(), str(run.folder))
