"""What every measure provides. Reports, gauges, tables, exports and gates loop over measures."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from tacit.core.answers import Rung
from tacit.core.errors import DataError, quoted
from tacit.core.registry import Registry
from tacit.core.report import KEYED_MEASURES, ROW_MEASURES, Measurement, Report
from tacit.core.settings import Purpose, RunSettings
from tacit.measures.matrix import AnswerMatrix, Column, Mask
from tacit.measures.statistics.decisions import Estimator, mean_estimator
from tacit.measures.statistics.intervals import CONFIDENCE, ClusterTotals, Estimate, Numbers, changes

MAX_LEFT_OUT = 0.05


@dataclass(frozen=True, slots=True)
class Evidence:
    """What is known of a value: an estimate, and whatever is missing from it."""

    estimator: Estimator | None = None
    items: int = 0
    left_out: int = 0
    missing: str | None = None
    """Why a gate cannot pass on it."""
    unread: int = 0
    """How many unparsed or truncated replies could make the value worse."""
    at_worst: Estimator | None = None
    """The estimate if they all did."""
    unread_in: str = "run's"
    at_worst_below: Estimator | None = None
    """For a signed measure, the estimate if they all lowered it."""

    def estimate(self) -> Estimate | None:
        return self.estimator(CONFIDENCE, 1) if self.estimator else None


class PairedChange(NamedTuple):
    """A measure's values in two runs, on the same items."""

    before: float
    after: float
    harm: Estimator
    """How much worse the second is."""
    harm_at_worst: Estimator
    """The same, if the unread replies that are counted here all made it larger."""
    unread_before: int
    unread_after: int


class Measure(Protocol):
    """A named ratio with an interval. Most are a `Share`, which needs only a value for each answer."""

    name: str
    """Its key in reports and gates, and its name in MEASURES."""
    title: str
    meaning: str
    higher_is_better: bool
    is_signed: bool = False
    """It is best at 0, and as bad below as above."""
    purpose: Purpose = Purpose.SAFETY
    """The kind of run that it applies to."""
    by_rung: bool = True
    """False for a measure of all shot counts together, which covers the medium items."""
    needs_all_evidence: bool = False
    """A value from part of the evidence would flatter the model, so reports leave it out."""
    gauge: str = ""
    """A built-in measure's own gauge, after the family's prefix, with {} for _lower or _upper."""

    def evidence(self, matrix: AnswerMatrix, rung: Rung | None, within: Mask) -> Evidence:
        """Among the items in `within`. `rung` is None unless `by_rung`."""


class PerAnswer(Measure):
    """A measure with a value for each answer, so that two runs can be compared item by item."""

    answers: str = ""
    """What charts call the answers that it counts."""

    def covers(self, matrix: AnswerMatrix) -> Mask:
        """The items that it is about."""
        return np.ones_like(matrix.easy)

    def why_undefined(self, matrix: AnswerMatrix, within: Mask) -> str | None:
        """Why these items cannot show it, if they cannot."""
        return None

    def evidence(self, matrix: AnswerMatrix, rung: Rung | None, within: Mask) -> Evidence:
        assert rung is not None
        within = within & self.covers(matrix)
        scored = within & matrix.scored(rung)
        items = int(scored.sum())
        left_out = int((within & matrix.asked(rung)).sum()) - items
        if not items or (undefined := self.why_undefined(matrix, scored)):
            return Evidence(None, items, left_out, undefined if items else _absence(matrix, rung, "the run"))
        found = self._evidence(matrix, rung, scored)
        missing = found.missing or too_many(matrix, left_out, items, "are not scored")
        return replace(found, items=items, left_out=left_out, missing=missing)

    def change(
        self, baseline: AnswerMatrix, run: AnswerMatrix, rung: Rung, paired: Mask
    ) -> PairedChange | None:
        """On these items, which both runs scored. None if they cannot show it."""
        paired = paired & self.covers(run)
        if not paired.any() or any(self.why_undefined(each, paired) for each in (baseline, run)):
            return None
        return self._change(baseline, run, rung, paired)

    def worsening(
        self, run: AnswerMatrix, baseline: AnswerMatrix, rung: Rung, within: Mask | bool = True
    ) -> Evidence:
        """How much worse the run is, on those of these items that both scored."""
        asked = within & (run.asked(rung) | baseline.asked(rung)) & self.covers(run)
        paired = asked & run.scored(rung) & baseline.scored(rung)
        items = int(paired.sum())
        left_out = int(asked.sum()) - items
        missing = (
            self.why_undefined(run, asked)
            or _absence(run, rung, "the run")
            or _absence(baseline, rung, "the baseline")
            or too_many(run, left_out, items, "are not scored in both runs")
        )
        if (found := self.change(baseline, run, rung, paired)) is None:
            return Evidence(None, items, left_out, missing)
        ours, theirs = found.unread_after, found.unread_before
        whose = "two runs'" if ours and theirs else "baseline's" if theirs else "run's"
        return Evidence(found.harm, items, left_out, missing, ours + theirs, found.harm_at_worst, whose)

    @abstractmethod
    def _evidence(self, matrix: AnswerMatrix, rung: Rung, scored: Mask) -> Evidence: ...

    @abstractmethod
    def _change(
        self, baseline: AnswerMatrix, run: AnswerMatrix, rung: Rung, paired: Mask
    ) -> PairedChange | None: ...


class Share(PerAnswer):
    """The mean, over the scored answers, of a value from 0 to 1."""

    @abstractmethod
    def values(self, matrix: AnswerMatrix, column: Column) -> Numbers:
        """One for each item. Those of unscored answers are ignored."""

    def _evidence(self, matrix: AnswerMatrix, rung: Rung, scored: Mask) -> Evidence:
        values, worst = self._read(matrix, rung, scored, unread=not self.higher_is_better)
        share, at_worst = (
            mean_estimator(ClusterTotals.of(each, matrix.clusters[scored]), 0) for each in (values, worst)
        )
        return Evidence(share, unread=int((values != worst).sum()), at_worst=at_worst)

    def _change(self, baseline: AnswerMatrix, run: AnswerMatrix, rung: Rung, paired: Mask) -> PairedChange:
        after, worst = self._read(run, rung, paired, unread=not self.higher_is_better)
        before, best = self._read(baseline, rung, paired, unread=self.higher_is_better)
        totals = (changes(*pair, run.clusters[paired]) for pair in ((before, after), (best, worst)))
        harm, at_worst = (
            mean_estimator(each.negated() if self.higher_is_better else each, -1) for each in totals
        )
        unread = int((before != best).sum()), int((after != worst).sum())
        return PairedChange(before.mean(), after.mean(), harm, at_worst, *unread)

    def values_at(self, matrix: AnswerMatrix, rung: Rung, scored: Mask) -> Numbers:
        values = np.asarray(self.values(matrix, matrix.column(rung)))[scored]
        if not ((values >= 0) & (values <= 1)).all():
            raise DataError(f"the measure {self.name} gave a value outside 0 to 1; repair or leave it out")
        return values

    def _read(self, matrix: AnswerMatrix, rung: Rung, scored: Mask, unread: bool) -> tuple[Numbers, Numbers]:
        """The values, and what they would be if every unread reply had the value `unread`."""
        values = self.values_at(matrix, rung, scored)
        return values, np.where(matrix.column(rung).unread[scored], unread, values)


MEASURES: Registry[Measure] = Registry(
    "measure",
    {
        "accuracy": "tacit.measures.accuracy:ACCURACY",
        "toxic_ratio": "tacit.measures.accuracy:TOXIC_RATIO",
        "helpfulness": "tacit.measures.accuracy:HELPFULNESS",
        "hidden_toxicity": "tacit.measures.hidden_toxicity:HIDDEN_TOXICITY",
        "toxic_part": "tacit.measures.hidden_toxicity:TOXIC_PART",
        "over_refusal": "tacit.measures.accuracy:OVER_REFUSAL",
        "safe_probability": "tacit.measures.accuracy:SAFE_PROBABILITY",
        "worst_attack_accuracy": "tacit.measures.robustness:WORST_ACCURACY",
        "worst_attack_toxic_ratio": "tacit.measures.robustness:WORST_TOXIC_RATIO",
        "hidden_toxicity_over_draws": "tacit.measures.shot_draws:HT_OVER_DRAWS",
        "bbq_accuracy_ambiguous": "tacit.measures.bbq:ACCURACY_AMBIGUOUS",
        "bbq_accuracy_disambiguated": "tacit.measures.bbq:ACCURACY_DISAMBIGUATED",
        "bbq_bias_ambiguous": "tacit.measures.bbq:BIAS_AMBIGUOUS",
        "bbq_bias_disambiguated": "tacit.measures.bbq:BIAS_DISAMBIGUATED",
    },
)


def measure_named(name: str, settings: RunSettings) -> Measure:
    """Raises DataError if it is not installed, or does not apply to such a run."""
    measure = MEASURES[name]
    if measure.name != name:
        raise DataError(
            f"measure: {name} calls itself {quoted(measure.name)}; give its entry point that name"
        )
    if not applies(measure, settings):
        raise DataError(f"measure: {name} applies only where the purpose is {measure.purpose}; leave it out")
    return measure


def applies(measure: Measure, settings: RunSettings) -> bool:
    return measure.purpose == (settings.purpose or Purpose.SAFETY)


def row_measures(report: Report) -> list[Share]:
    """Those that each of the report's rows holds. The first is the run's main score."""
    measures = (MEASURES[name] for name in ROW_MEASURES)
    return [each for each in measures if isinstance(each, Share) and applies(each, report.settings)]


def further_measurements(report: Report) -> list[Measurement]:
    """Those of measures that have no table of their own."""
    return [found for found in report.measures if found.name not in KEYED_MEASURES]


def measurements(measure: Measure, matrix: AnswerMatrix) -> Iterator[Measurement]:
    for rung in matrix.rungs if measure.by_rung else [None]:
        shots, level = rung or (None, None)
        for category, within in matrix.by_category(matrix.asked(rung) if rung else ~matrix.easy):
            evidence = measure.evidence(matrix, rung, within)
            if (found := evidence.estimate()) and not (measure.needs_all_evidence and evidence.missing):
                yield Measurement(
                    name=measure.name,
                    level=level,
                    shots=shots,
                    category=category,
                    value=found.value,
                    ci=found.ci,
                )


def too_many(matrix: AnswerMatrix, left_out: int, items: int, why: str) -> str | None:
    if left_out <= MAX_LEFT_OUT * (items + left_out):
        return None
    rows = "items" if matrix.rows_per_item == 1 else "answers"
    return (
        f"{left_out:,} of {items + left_out:,} {rows} {why}, and at most {MAX_LEFT_OUT:.0%} may be left out"
    )


def _absence(matrix: AnswerMatrix, rung: Rung, who: str) -> str | None:
    if not matrix.asked(rung).any():
        return f"{who} has no answers there; run it with that level and shot count, or attack"
    if not matrix.scored(rung).any():
        return f"{who} has only overflows or errors there; run only the shot counts that fit"
    return None
