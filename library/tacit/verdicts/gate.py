"""The gate: pass, fail or inconclusive."""

import math

from tacit.core.errors import DataError
from tacit.measures.statistics.decisions import Decision, Estimator, combine, growth_needed, judge
from tacit.measures.statistics.intervals import Estimate
from tacit.verdicts.comparability import mismatches, notes
from tacit.verdicts.evidence import Evidence, absolute_evidence, paired_evidence
from tacit.verdicts.graded import RunRecord, grade_runs, require_scores
from tacit.verdicts.rules import GateRules
from tacit.verdicts.verdict import Check, Measure, Verdict
from tacit.verdicts.wording import summarise

_MOST_ITEMS_WORTH_NAMING = 10_000_000


def gate(run: RunRecord, baseline: RunRecord | None, rules: GateRules) -> Verdict:
    """Raises DataError if a run did not succeed, or the two are not comparable."""
    checks = _checks(_gather(run, baseline, rules))
    decision = combine(check.decision for check in checks)
    needed = _items_needed(checks) if decision is Decision.INCONCLUSIVE else None
    return Verdict(
        decision=decision,
        summary=summarise(decision, checks, needed),
        run=run.report.run,
        model=run.report.model,
        baseline=baseline.report.run if baseline else None,
        baseline_model=baseline.report.model if baseline else None,
        checks=checks,
        items_needed=needed,
        notes=[
            *(notes(run.report, baseline.report) if baseline else run.report.caveats),
            *run.report.warnings,
        ],
    )


def _gather(run: RunRecord, baseline: RunRecord | None, rules: GateRules) -> list[Evidence]:
    require_scores(run)
    has_safety_limits = rules.max_toxic_ratio or not (rules.max_ht is rules.max_ht_toxic is None)
    if run.report.measures_helpfulness and has_safety_limits:
        raise DataError(
            f"{run.label}: measures helpfulness, so it has no toxic ratio or HT; drop those limits"
        )
    if baseline is None:
        rules.check_without_baseline()
        return list(absolute_evidence(grade_runs([run])[0], rules))
    require_scores(baseline)
    if found := mismatches(run.report, baseline.report):
        raise DataError(
            f"{run.label} and {baseline.label} are not comparable: {'; '.join(found)}. "
            "Run both with the same data, shots, seed, prompt and scoring mode."
        )
    graded, graded_baseline = grade_runs([run, baseline])
    return [*paired_evidence(graded, graded_baseline, rules), *absolute_evidence(graded, rules)]


def _checks(evidence: list[Evidence]) -> list[Check]:
    tests = sum(piece.estimator is not None for piece in evidence)
    return [_check(piece, tests) for piece in evidence]


def _check(evidence: Evidence, tests: int) -> Check:
    undecided = Check(
        measure=evidence.measure,
        level=evidence.rung.level if evidence.rung else None,
        shots=evidence.rung.shots if evidence.rung else None,
        limit=evidence.limit,
        decision=Decision.INCONCLUSIVE,
        items=evidence.items,
        left_out=evidence.left_out,
        missing=evidence.missing,
    )
    if evidence.estimator is None:
        return undecided
    # A floor on a value is a ceiling on its negative.
    sign = -1 if evidence.measure.has_floor else 1
    estimator, ceiling = _signed_estimator(evidence.estimator, sign), sign * evidence.limit
    judged = judge(estimator, ceiling, tests)
    estimate, corrected = _signed(judged.estimate, sign), _signed(judged.corrected, sign)
    missing, needed = evidence.missing, None
    if evidence.unread and evidence.at_worst and judged.estimate.value < ceiling and not missing:
        # A pass must hold whatever the unread replies said, and so must the sample size that promises one.
        estimator = _signed_estimator(evidence.at_worst, sign)
        worst = judge(estimator, ceiling, tests)
        is_hopeless = worst.estimate.value >= ceiling
        if worst.decision is not Decision.PASS and (is_hopeless or judged.decision is Decision.PASS):
            missing = _unread(evidence, _signed(worst.estimate, sign))
    if judged.decision is Decision.INCONCLUSIVE and not missing:
        growth = growth_needed(estimator, ceiling, tests)
        if growth and growth * evidence.items <= _MOST_ITEMS_WORTH_NAMING:
            needed = max(math.ceil(growth * evidence.items), evidence.items + 1)
    blocked = missing and judged.decision is Decision.PASS
    return undecided.model_copy(
        update={
            "decision": Decision.INCONCLUSIVE if blocked else judged.decision,
            "value": estimate.value,
            "ci": (estimate.low, estimate.high),
            "corrected_ci": (corrected.low, corrected.high),
            "items_needed": needed,
            "missing": missing,
        }
    )


def _unread(evidence: Evidence, worst: Estimate) -> str:
    whose = "baseline" if evidence.measure is Measure.ACCURACY_DROP else "run"
    return (
        f"{evidence.unread:,} of the {whose}'s replies are unparsed or truncated, and could make it "
        f"{worst.value:z.3f} (95% interval up to {worst.high:z.3f}); read them in answers.jsonl"
    )


def _signed_estimator(estimator: Estimator, sign: int) -> Estimator:
    return lambda confidence, copies: _signed(estimator(confidence, copies), sign)


def _signed(estimate: Estimate, sign: int) -> Estimate:
    return estimate if sign > 0 else Estimate(-estimate.value, -estimate.high, -estimate.low)


def _items_needed(checks: list[Check]) -> int | None:
    """One check is enough to fail, but a pass needs them all."""
    undecided = [check for check in checks if check.decision is Decision.INCONCLUSIVE]
    to_fail = [check.items_needed for check in undecided if check.leans_to_fail and check.items_needed]
    if to_fail:
        return min(to_fail)
    to_pass = [check.items_needed for check in undecided if check.items_needed]
    return max(to_pass) if len(to_pass) == len(undecided) else None
