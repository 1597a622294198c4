"""Reads a run's stored replies with today's reader. No model is asked."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.metadata import version

from tacit.core.answers import Answer
from tacit.core.errors import DataError, quoted
from tacit.core.report import Report, RunState
from tacit.graders.choice import reread
from tacit.graders.grader import grader_of
from tacit.measures.scores import with_scores, withheld_if_unread


class Rereading:
    def __init__(self, report: Report, place: str, max_unread_ratio: float | None = None) -> None:
        if report.state is not RunState.SUCCEEDED and not report.withheld_answers:
            raise DataError(f"{place}: its state is '{report.state}', so it gets no scores; finish the run")
        settings = report.settings
        self._grader = grader_of(settings)
        if self._grader.needs_judge:
            raise DataError(f"{place}: its replies were read by a judge model; make a new run")
        if max_unread_ratio is not None:
            settings = replace(settings, max_unread_ratio=max_unread_ratio)
        whole = {"state": RunState.SUCCEEDED, "failure": None, "withheld_answers": 0}
        self._report = report.model_copy(update=whole | {"settings": settings})
        self._place = place
        self.total = 0
        self.changes: Counter[tuple[str, str]] = Counter()
        """How many answers went from one role or outcome to another."""

    def read(self, answers: Iterable[Answer]) -> Iterator[Answer]:
        for old in answers:
            # Without them every reply would look unreadable, and the scores would be wrong.
            if not old.options:
                raise DataError(
                    f"{self._place}: the answer to {quoted(old.item_id)} has no options, so its reply cannot "
                    "be read; restore answers.jsonl"
                )
            new = reread(old, self._report.is_letter_mode, self._grader)
            self.total += 1
            if (old.outcome, old.choice, old.role) != (new.outcome, new.choice, new.role):
                self.changes[old.role or old.outcome, new.role or new.outcome] += 1
            yield new

    def scored(self, answers: Iterable[Answer]) -> Report:
        """The report of the answers that `read` gives. It says that they were read again."""
        report = with_scores(self._report, answers)
        today, reader = version("tacit-eval"), self._grader.version
        remark = (
            f"Tacit {today} read the stored replies again, and {self.changes.total():,} of {self.total:,} "
            f"answers changed. Compare this run only with runs that reader version {reader} read."
        )
        provenance = report.provenance | {"reread_version": today, "reader_version": reader}
        remarked = {"provenance": provenance, "warnings": [remark, *report.warnings]}
        return withheld_if_unread(report.model_copy(update=remarked))
