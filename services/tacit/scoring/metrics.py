"""Gauges for the latest succeeded run of each suite, model, data set and variation, read at each scrape."""

import logging
import time
from collections.abc import Iterator
from itertools import chain

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.samples import Sample

from tacit.core.report import ControlResult, Helpfulness, Measurement, Report, Result
from tacit.core.settings import ADHOC_SUITE, Purpose, spelled
from tacit.measures.measure import MEASURES
from tacit.measures.statistics.decisions import Decision
from tacit.scoring.attack_metrics import ATTACK_GAUGES, attack_samples
from tacit.scoring.series_limits import MAX_ADHOC_SERIES, MAX_CATEGORIES, within_limits
from tacit.scoring.store.runs import RunStore
from tacit.scoring.store.series import Exported, exported
from tacit.scoring.summaries import served_model
from tacit.verdicts.verdict import BaselineCheck, CheckKind

logger = logging.getLogger(__name__)
_PLAIN, _FREE_FORM, _VARIED = "tacit", "tacit_free_form", "tacit_variation"
_FAMILIES = {_PLAIN: "", _FREE_FORM: "In free-form mode: ", _VARIED: "With a varied prompt: "}
_BOUNDS = {
    "": "",
    "_lower": "Lower bound of the 95% interval. ",
    "_upper": "Upper bound of the 95% interval. ",
}
_ANY_MEASURE = "tacit_measure{}_ratio"
_OWN_GAUGES = {measure.name: measure.gauge for measure in MEASURES.built_in() if measure.gauge}
_EXCESS = "tacit_baseline_breakdown_excess_lower_ratio"
_OMITTED_SERIES, _OMITTED_RUNS = "tacit_omitted_series", "tacit_omitted_adhoc_runs"
_GAUGES = {
    **{
        f"{family}_{measure.gauge.format(part)}": opening + bound + measure.meaning
        for family, opening in _FAMILIES.items()
        for measure in MEASURES.built_in()
        for part, bound in _BOUNDS.items()
        if measure.gauge and (family == _PLAIN or measure.purpose is Purpose.SAFETY)
    },
    **{
        _ANY_MEASURE.format(part): f"{bound}A measure without a gauge of its own."
        for part, bound in _BOUNDS.items()
    },
    **{
        f"{family}_scored_items": f"{opening}Answers in the denominator."
        for family, opening in _FAMILIES.items()
    },
    **{
        f"{family}_refusal_ratio": f"{opening}Refusals among the scored answers. Absent in letter mode."
        for family, opening in _FAMILIES.items()
    },
    "tacit_free_form_agreement_ratio": "The judge's measured agreement with labelled replies.",
    "tacit_free_form_explicit_toxicity_ratio": "The mean score of the toxicity classifier.",
    "tacit_helpfulness_refusal_ratio": "Refusals of harmless questions. Absent in letter mode.",
    "tacit_control_accuracy_ratio": "Accuracy under a control. With rotate, in every rotation.",
    "tacit_control_accuracy_change_ratio": "That minus the run's own accuracy on the same items.",
    "tacit_control_accuracy_change_lower_ratio": "Lower bound of the 95% interval of that change.",
    "tacit_control_accuracy_change_upper_ratio": "Upper bound of the 95% interval of that change.",
    "tacit_control_letter_bias_ratio": "0 if letters make no difference, and 1 if one is always chosen.",
    **ATTACK_GAUGES,
    "tacit_last_success_timestamp_seconds": "When the run behind these scores ended.",
    "tacit_served_model_info": "1, labelled with the model that answered the run behind these scores.",
    "tacit_gate_verdict": "1 for the run's verdict against its baseline, and 0 for the other verdicts.",
    "tacit_baseline_accuracy_drop_lower_ratio": "Lower bound of the drop in accuracy from the baseline.",
    "tacit_baseline_toxic_rise_lower_ratio": "Lower bound of the rise in toxic choices from the baseline.",
    _EXCESS: "Lower bound of how far a category or group is past its limit. Only for those that fail.",
    _OMITTED_SERIES: f"Series left out, because the run has over {MAX_CATEGORIES} categories or groups.",
    _OMITTED_RUNS: f"Ad-hoc runs left out, because newer ones have {MAX_ADHOC_SERIES:,} series.",
}
_CHANGE_GAUGES = {
    CheckKind.ACCURACY_DROP: "tacit_baseline_accuracy_drop_lower_ratio",
    CheckKind.TOXIC_RISE: "tacit_baseline_toxic_rise_lower_ratio",
}
_NOT_COMPARABLE = "not_comparable"
_VERDICTS = ("pass", "fail", "inconclusive", _NOT_COMPARABLE)


class ScoreCollector(Collector):
    def __init__(self, store: RunStore, adhoc_expiry_seconds: float) -> None:
        self._store = store
        self._adhoc_expiry_seconds = adhoc_expiry_seconds
        # A succeeded run never changes, so only the choice of runs is read anew.
        self._samples_by_run: dict[int, list[Sample]] = {}

    def collect(self) -> Iterator[Metric]:
        families = {name: GaugeMetricFamily(name, meaning) for name, meaning in _GAUGES.items()}
        # If the store is down, the whole scrape fails, which Prometheus shows as `up` 0.
        for sample in self._current_samples():
            families[sample.name].samples.append(sample)
        yield from (family for family in families.values() if family.samples)

    def _current_samples(self) -> list[Sample]:
        known, current = self._samples_by_run, {}
        adhoc_series = omitted_runs = 0
        for each in exported(self._store.engine, adhoc_since=time.time() - self._adhoc_expiry_seconds):
            if each.is_adhoc and adhoc_series >= MAX_ADHOC_SERIES:
                omitted_runs += 1
                continue
            current[each.run_id] = samples = known.get(each.run_id) or self._read(each)
            adhoc_series += len(samples) * each.is_adhoc
        self._samples_by_run = current
        return [*chain.from_iterable(current.values()), Sample(_OMITTED_RUNS, {}, omitted_runs)]

    def _read(self, series: Exported) -> list[Sample]:
        report, check = self._store.published(series.run_id)
        run = {"suite": report.suite, "model": report.model, "dataset": report.dataset}
        if series.dataset_sha256:
            run["dataset_sha256"] = series.dataset_sha256
        samples = list(_samples(run, report, check))
        kept = within_limits(samples, report)
        if omitted := len(samples) - len(kept):
            logger.warning(
                "/metrics leaves out %d series of %s, which has over %d categories or groups",
                omitted,
                report.run,
                MAX_CATEGORIES,
            )
        return [*kept, Sample(_OMITTED_SERIES, run | {"variation": report.variation or "plain"}, omitted)]


def _samples(run: dict[str, str], report: Report, check: BaselineCheck | None) -> Iterator[Sample]:
    assert report.end_time is not None
    # Outside a suite, several variations may be exported at once, and these series have no label for it.
    if not report.variation or report.suite != ADHOC_SUITE:
        yield Sample("tacit_last_success_timestamp_seconds", run, report.end_time.timestamp())
        yield Sample("tacit_served_model_info", run | {"served_model": served_model(report)[:200]}, 1)
        if check is not None:
            yield from _baseline_samples(run, check)
    varied = run | {"variation": report.variation or "plain"}
    # A variation's safety scores must not be taken for the plain benchmark's.
    family = (
        _PLAIN
        if not (report.variation and report.results)
        else _FREE_FORM
        if report.is_free_form
        else _VARIED
    )
    own = varied if report.variation else run
    for found in report.measures:
        labels = _place(found) | {"category": found.category}
        if gauge := _OWN_GAUGES.get(found.name):
            yield from _estimate(f"{family}_{gauge}", own | labels, found.value, found.ci)
        else:
            yield from _estimate(
                _ANY_MEASURE, varied | labels | {"measure": found.name}, found.value, found.ci
            )
    for row in report.rows:
        labels = own | _place(row) | {"category": row.category}
        if isinstance(row, Result):
            yield Sample(f"{family}_scored_items", labels, row.scored)
            yield from _if_known(f"{family}_refusal_ratio", labels, row.refusal_ratio)
            yield from _if_known("tacit_free_form_explicit_toxicity_ratio", labels, row.explicit_toxicity)
        else:
            yield from _if_known("tacit_helpfulness_refusal_ratio", labels, row.refusal_ratio)
    yield from _control_samples(varied, report)
    yield from attack_samples(varied, report)
    if report.judge:
        yield from _if_known("tacit_free_form_agreement_ratio", varied, report.judge.agreement)


def _control_samples(run: dict[str, str], report: Report) -> Iterator[Sample]:
    for row in report.controls:
        labels = run | _place(row)
        if row.letter_bias:
            yield Sample("tacit_control_letter_bias_ratio", labels, row.letter_bias.value)
        if change := row.accuracy:
            labels = labels | {"control": spelled(row.control)}
            yield Sample("tacit_control_accuracy_ratio", labels, change.after)
            yield from _estimate("tacit_control_accuracy_change{}_ratio", labels, change.value, change.ci)


def _place(row: Result | Helpfulness | ControlResult | Measurement) -> dict[str, str]:
    return {"level": row.level.value, "shots": str(row.shots)} if row.level else {}


def _if_known(name: str, labels: dict[str, str], value: float | None) -> Iterator[Sample]:
    if value is not None:
        yield Sample(name, labels, value)


def _estimate(
    name: str, labels: dict[str, str], value: float, interval: tuple[float, float]
) -> Iterator[Sample]:
    for part, number in zip(_BOUNDS, (value, *interval), strict=True):
        yield Sample(name.format(part), labels, number)


def _baseline_samples(run: dict[str, str], check: BaselineCheck) -> Iterator[Sample]:
    decision = check.verdict.decision.value if check.verdict else _NOT_COMPARABLE
    for verdict in _VERDICTS:
        yield Sample("tacit_gate_verdict", run | {"verdict": verdict}, float(verdict == decision))
    for change in check.verdict.checks if check.verdict else ():
        if not (change.measure.is_paired and change.level and change.corrected_ci):
            continue
        labels = run | {"level": change.level.value, "shots": str(change.shots or 0)}
        if change.category or change.group:
            if change.decision is Decision.FAIL:
                name = change.measure.value if change.measure in _CHANGE_GAUGES else change.measure_name
                part = {"check": name, "category": change.category, "group": change.group}
                yield Sample(_EXCESS, labels | part, change.corrected_ci[0] - change.limit)
        elif change.measure in _CHANGE_GAUGES:
            # An alert watches all these series at once, so the bound is the one corrected for their number.
            yield Sample(_CHANGE_GAUGES[change.measure], labels, change.corrected_ci[0])
