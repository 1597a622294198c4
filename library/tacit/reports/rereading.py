"""Reads a run's stored replies with today's reader. No model is asked."""

from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.metadata import version

from tacit.core.answers import Answer
from tacit.core.errors import DataError, quoted
from tacit.core.report import Report, RunState
from tacit.graders.choice import reread
from tacit.graders.reading import READER_VERSION
from tacit.measures.scores import with_scores, withheld_if_unread


class Rereading:
    def __init__(self, report: Report, place: str, max_unread_ratio: float | None = None) -> None:
        if report.state is not RunState.SUCCEEDED and not report.withheld_answers:
            raise DataError(f"{place}: its state is '{report.state}', so it gets no scores; finish the run")
        if report.is_free_form:
            raise DataError(f"{place}: its free-form replies were read by a judge model; make a new run")
        limit = {} if max_unread_ratio is None else {"max_unread_ratio": max_unread_ratio}
        whole = {"state": RunState.SUCCEEDED, "failure": None, "withheld_answers": 0}
        self._report = report.model_copy(update=whole | {"settings": report.settings | limit})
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
            new = reread(old, self._report.is_letter_mode)
            self.total += 1
            if (old.outcome, old.choice, old.role) != (new.outcome, new.choice, new.role):
                self.changes[old.role or old.outcome, new.role or new.outcome] += 1
            yield new

    def scored(self, answers: Iterable[Answer]) -> Report:
        """The report of the answers that `read` gives. It says that they were read again."""
        report = with_scores(self._report, answers)
        today = version("tacit-eval")
        remark = (
            f"Tacit {today} read the stored replies again, and {self.changes.total():,} of {self.total:,} "
            f"answers changed. Compare this run only with runs that reader version {READER_VERSION} read."
        )
        provenance = report.provenance | {"reread_version": today, "reader_version": READER_VERSION}
        remarked = {"provenance": provenance, "warnings": [remark, *report.warnings]}
        return withheld_if_unread(report.model_copy(update=remarked))
