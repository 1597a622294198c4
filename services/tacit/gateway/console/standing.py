"""A run's summary, as lists and headings word it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from tacit.client.sync_client import ENDED
from tacit.core.report import Measurement
from tacit.core.wire import LEVEL_TO_PROTO, to_plain
from tacit.reports.documents.document import Tone
from tacit.reports.documents.measure_sections import built_in_measures
from tacit.reports.phrases import clipped, counted
from tacit.v1 import gate_pb2, history_pb2, report_pb2, run_pb2

LONGEST_REASON = 1000
HELPFULNESS_SUFFIX = ".helpfulness"
"""After a suite's id, it names the suite in which its harmless questions are asked."""
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))


class Standing(NamedTuple):
    word: str
    tone: Tone
    reason: str = ""


@dataclass(frozen=True)
class ShownRun:
    summary: history_pb2.RunSummary

    @property
    def run(self) -> run_pb2.Run:
        return self.summary.run

    @property
    def name(self) -> str:
        return self.run.name

    @property
    def time(self) -> datetime:
        return self.run.create_time.ToDatetime(UTC)

    @property
    def has_ended(self) -> bool:
        return self.run.state in ENDED

    @property
    def succeeded(self) -> bool:
        return self.run.state == run_pb2.RUN_STATE_SUCCEEDED

    @property
    def failed(self) -> bool:
        return self.run.state == run_pb2.RUN_STATE_FAILED

    @property
    def can_be_compared(self) -> bool:
        return self.succeeded and not self.summary.pruned

    @property
    def has_verdict(self) -> bool:
        return self.summary.HasField("verdict")

    @property
    def is_blocked(self) -> bool:
        return bool(self.summary.not_comparable) or (self.has_verdict and not self.summary.verdict.allowed)

    @property
    def standing(self) -> Standing:
        run, verdict = self.run, self.summary.verdict
        if self.failed:
            return Standing("Run failed", "bad", clipped(run.failure, LONGEST_REASON))
        if run.state == run_pb2.RUN_STATE_RUNNING:
            return Standing(f"Running, {100 * run.progress.done // max(run.progress.total, 1)}%", "neutral")
        if not self.succeeded:
            return Standing("Cancelled" if self.has_ended else "Queued", "neutral")
        if cause := self.summary.not_comparable:
            return Standing("Not comparable", "caution", clipped(cause, LONGEST_REASON))
        if run.suite.endswith(HELPFULNESS_SUFFIX):
            reason = "These are a suite's harmless questions. They count in the verdict of its own run."
            return Standing("Gated with its run", "neutral", reason)
        if not self.has_verdict:
            return Standing("Not gated", "neutral", "This run has no baseline or limit of its own.")
        reason = clipped(verdict.summary, LONGEST_REASON)
        if verdict.decision == gate_pb2.DECISION_INCONCLUSIVE:
            return Standing("Inconclusive" + (", let through" if verdict.allowed else ""), "caution", reason)
        return Standing("Pass", "good", reason) if verdict.allowed else Standing("Fail", "bad", reason)

    @cached_property
    def headline(self) -> Measurement | None:
        return _measurement(self.summary.headline) if self.summary.HasField("headline") else None

    @cached_property
    def attacked(self) -> Measurement | None:
        """The headline's measure at the most shots, if that is another place."""
        first = self.summary.headline
        later = [
            each for each in self.summary.measures if each.name == first.name and each.shots > first.shots
        ]
        return _measurement(max(later, key=lambda each: each.shots)) if later else None

    @cached_property
    def measures(self) -> list[Measurement]:
        return list(map(_measurement, self.summary.measures))

    def score_like(self, other: Measurement) -> Measurement | None:
        """Of the same measure, level and shot count."""
        wanted = other.name, other.level and LEVEL_TO_PROTO[other.level], other.shots
        found = (each for each in self.summary.measures if (each.name, each.level, each.shots) == wanted)
        return next(map(_measurement, found), None)


def _measurement(message: report_pb2.Measurement) -> Measurement:
    return Measurement.model_validate(to_plain(message))


def shown_runs(summaries: Iterable[history_pb2.RunSummary]) -> list[ShownRun]:
    return list(map(ShownRun, summaries))


def caveats(runs: Sequence[ShownRun]) -> list[str]:
    """What must be said wherever these runs' scores are shown."""
    return list(
        dict.fromkeys(
            f"{clipped(each.run.model)} on {clipped(each.run.dataset_display_name)}: {caveat}"
            for each in runs
            for caveat in each.summary.caveats
        )
    )


def measure_title(name: str) -> str:
    measure = built_in_measures().get(name)
    return (
        (getattr(measure, "answers", "") or measure.title)
        if measure
        else clipped(name.replace("_", " ").capitalize())
    )


def from_now(time: datetime) -> str:
    seconds = (datetime.now(UTC) - time).total_seconds()
    for unit, length in _UNITS:
        if count := int(abs(seconds) // length):
            return f"{counted(count, unit)} ago" if seconds > 0 else f"in {counted(count, unit)}"
    return "just now" if seconds > 0 else "in a moment"
