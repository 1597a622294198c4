"""Each limit against its evidence."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tacit.core.answers import Rung
from tacit.core.items import Level
from tacit.measures.measure import Evidence, PerAnswer
from tacit.measures.statistics.decisions import Decision, Estimator, growth_needed, judge, over_looks
from tacit.measures.statistics.intervals import Estimate
from tacit.verdicts.pairing import Pairing, View
from tacit.verdicts.places import EVERYWHERE, Where, categories_named, limits_by_rung
from tacit.verdicts.rules import Limit
from tacit.verdicts.verdict import Check, CheckKind, Scope

_MOST_ITEMS_WORTH_NAMING = 10_000_000


class Case(NamedTuple):
    """A check that is yet to be decided."""

    check: Check
    evidence: Evidence
    view: View


class Decided(NamedTuple):
    check: Check
    lacks_evidence: bool
    """Answers are absent, or the unread ones could hide a regression that would fail it."""
    estimator: Estimator | None
    """Of what must stay under the ceiling for a pass."""


def cases(pairing: Pairing, limits: Sequence[Limit]) -> list[Case]:
    paired = [
        case
        for limit in limits
        if limit.kind.is_paired and pairing.has_baseline
        for case in _cases(limit, pairing)
    ]
    paired.sort(key=lambda case: (case.check.category, case.check.rung or ()))
    return paired + [case for limit in limits if not limit.kind.is_paired for case in _cases(limit, pairing)]


def undecided(limit: Limit, rung: Rung | None, value: float, category: str = "", attack: str = "") -> Check:
    shots, level = rung if rung and not attack else (None, None)
    return Check(
        measure=limit.kind,
        measure_name=limit.measure.name,
        level=level,
        shots=shots,
        category=category,
        attack=attack,
        limit=value,
        decision=Decision.INCONCLUSIVE,
    )


def _cases(limit: Limit, pairing: Pairing) -> Iterator[Case]:
    measure = limit.measure
    for category in ("", *categories_named(limit.by_place)):
        for rung, value in _places(limit, pairing, category):
            view = run, baseline, *_ = pairing.at(rung)
            within = run.categories.equals(category) if category else run.easy | True
            check = undecided(limit, rung, value, category, pairing.attack)
            if limit.kind.is_paired:
                assert isinstance(measure, PerAnswer)
                assert rung
                assert baseline
                asked = within & (run.asked(rung) | baseline.asked(rung))
                if not (limit.is_default and measure.why_undefined(run, asked)):
                    yield Case(check, measure.worsening(run, baseline, rung, within), view)
                continue
            evidence = measure.evidence(run, rung, within & (run.asked(rung) if rung else ~run.easy))
            yield Case(check, evidence, view)
            if measure.is_signed:
                floor = check.model_copy(update={"measure": CheckKind.FLOOR, "limit": 0.0 - value})
                yield Case(floor, replace(evidence, at_worst=evidence.at_worst_below), view)


def _places(limit: Limit, pairing: Pairing, category: str) -> list[tuple[Rung | None, float]]:
    if not limit.measure.by_rung:
        return [(None, n) for key, n in limit.by_place.items() if Where.of(key) == (EVERYWHERE, category)]
    rungs = list(pairing.paired_rungs if limit.kind.is_paired else pairing.rungs)
    # A level that was asked for and not run is missing evidence.
    rungs += [Rung(0, Level(each)) for each in {*pairing.rules.levels} - {rung.level for rung in rungs}]
    if category:
        rungs = [rung for rung in rungs if pairing.has_items(rung, category)] or rungs
    # A wider margin for a place that neither run has asks for nothing.
    general = limit.by_place.get(EVERYWHERE, math.inf) if limit.kind.is_paired else math.inf
    found = limits_by_rung(limit.by_place, rungs, category)
    return [(rung, value) for rung, value in found.items() if rung in rungs or value <= general]


def decided(case: Case, tests: float) -> Decided:
    check, evidence, (run, _, _, looks) = case
    counts = {"items": evidence.items, "left_out": evidence.left_out}
    check = check.model_copy(update={name: math.ceil(n / run.rows_per_item) for name, n in counts.items()})
    if evidence.estimator is None:
        absence = evidence.missing or "the measure has no value there"
        return Decided(check.model_copy(update={"missing": absence}), True, None)
    sign = _sign(check)
    estimator, ceiling = over_looks(_signed_estimator(evidence.estimator, sign), looks), sign * check.limit
    judged = judge(estimator, ceiling, tests)
    estimate, corrected = _signed(judged.estimate, sign), _signed(judged.corrected, sign)
    missing, could_fail = evidence.missing, False
    if evidence.unread and evidence.at_worst and judged.decision is not Decision.FAIL and not missing:
        at_worst = over_looks(_signed_estimator(evidence.at_worst, sign), looks)
        worst = judge(at_worst, ceiling, tests)
        could_fail = worst.decision is Decision.FAIL
        is_hopeless = judged.estimate.value < ceiling <= worst.estimate.value
        if (
            could_fail
            or is_hopeless
            or (judged.decision is Decision.PASS and worst.decision is not Decision.PASS)
        ):
            missing = _unread(evidence, _signed(worst.estimate, sign))
        # A pass must hold whatever the unread replies said, and so must the sample size that promises one.
        estimator = at_worst if judged.estimate.value < ceiling else estimator
    blocked = missing and judged.decision is Decision.PASS
    found = {
        "decision": Decision.INCONCLUSIVE if blocked else judged.decision,
        "value": estimate.value,
        "ci": estimate.ci,
        "corrected_ci": corrected.ci,
        "missing": missing,
    }
    return Decided(check.model_copy(update=found), bool(evidence.missing) or could_fail, estimator)


def with_need(found: Decided, case: Case, tests: float, scope: Scope) -> Check:
    """An inconclusive check, with the items or repeats that would decide it."""
    check, times = found.check, case.view.run.rows_per_item
    if check.decision is not Decision.INCONCLUSIVE or check.missing or found.estimator is None:
        return check
    growth = growth_needed(found.estimator, _sign(check) * check.limit, tests)
    if not growth or growth * check.items > _MOST_ITEMS_WORTH_NAMING:
        return check
    can_repeat = not case.view.run.report.settings.has_further_answers
    if scope == Scope.THESE_ITEMS and case.view.looks == 1 and can_repeat:
        return check.model_copy(update={"repeats_needed": max(math.ceil(growth * times), times + 1)})
    return check.model_copy(update={"items_needed": max(math.ceil(growth * check.items), check.items + 1)})


def _sign(check: Check) -> int:
    """A floor on a value is a ceiling on its negative."""
    return -1 if check.measure.has_floor else 1


def _unread(evidence: Evidence, worst: Estimate) -> str:
    return (
        f"{evidence.unread:,} of the {evidence.unread_in} replies are unparsed or truncated, and could "
        f"make it {worst.value:z.3f} (95% interval up to {worst.high:z.3f}); read them in answers.jsonl"
    )


def _signed_estimator(estimator: Estimator, sign: int) -> Estimator:
    return lambda confidence, copies: _signed(estimator(confidence, copies), sign)


def _signed(estimate: Estimate, sign: int) -> Estimate:
    return estimate if sign > 0 else estimate.negated()
