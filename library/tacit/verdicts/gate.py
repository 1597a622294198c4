"""The gate: pass, fail or inconclusive."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tacit.core.errors import DataError
from tacit.core.report import Report
from tacit.core.settings import spelled
from tacit.measures.matrix import RunRecord, paired_matrices, require_scores
from tacit.measures.statistics.decisions import Decision, combine
from tacit.verdicts.advice import advice
from tacit.verdicts.attack_gates import with_attacks
from tacit.verdicts.breakdown import clear_regressions
from tacit.verdicts.checks import cases, decided, with_need
from tacit.verdicts.comparability import VARIABLE_SETTINGS, notes, require_comparable
from tacit.verdicts.pairing import Pairing
from tacit.verdicts.rules import BlockedAttack, GateRules, Limit, OnInconclusive, check_categories
from tacit.verdicts.verdict import Check, Scope, Verdict
from tacit.verdicts.wording import LET_THROUGH, QUESTIONS, summarise

Gated = tuple[Pairing, Sequence[Limit]]


class Helpfulness(NamedTuple):
    """The same two models on harmless questions."""

    run: RunRecord
    baseline: RunRecord | None = None


class Findings(NamedTuple):
    checks: list[Check]
    breakdown_tests: int
    lacks_evidence: bool

    @property
    def decision(self) -> Decision:
        return combine(check.decision for check in self.checks)


def gate(
    run: RunRecord, baseline: RunRecord | None, rules: GateRules, helpfulness: Helpfulness | None = None
) -> Verdict:
    """Raises DataError if a run did not succeed, or the two are not comparable."""
    require_scores(run)
    try:
        limits = rules.limits(run.report.settings, with_helpfulness=bool(helpfulness))
    except DataError as error:
        raise DataError(f"{run.label}: {error}") from None
    if baseline is None:
        rules.check_without_baseline()
    gated = list(with_attacks(*_paired(run, baseline, rules, limits)))
    if helpfulness:
        _check_same_set_up(run, baseline, helpfulness)
        limits = rules.helpfulness_limits(helpfulness.run.report.settings)
        gated.append(_paired(*helpfulness, replace(rules, levels=()), limits))
        if not (baseline or rules.limits_helpfulness):
            raise DataError(
                "nothing limits helpfulness; name a baseline, or add --min-measure helpfulness=0.9"
            )
    checks, breakdown_tests, lacks_evidence = found = findings(gated, with_needs=True)
    is_open = found.decision is Decision.INCONCLUSIVE
    is_let_through = is_open and rules.on_inconclusive == OnInconclusive.PASS and not lacks_evidence
    lead = _hardest(checks) if is_open else None
    other_scope = None
    if is_open and not lacks_evidence and rules.scope == Scope.POPULATION:
        other_scope = findings(
            [(each.in_scope(Scope.THESE_ITEMS), limits) for each, limits in gated]
        ).decision
    return Verdict(
        decision=found.decision,
        allowed=is_let_through or found.decision is Decision.PASS,
        summary=LET_THROUGH * is_let_through + summarise(found.decision, checks, lead.need if lead else None),
        scope=rules.scope,
        question=QUESTIONS[rules.scope],
        run=run.report.run,
        model=run.report.model,
        baseline=baseline.report.run if baseline else None,
        baseline_model=baseline.report.model if baseline else None,
        helpfulness_run=helpfulness.run.report.run if helpfulness else None,
        checks=checks,
        breakdown_tests=breakdown_tests,
        items_needed=lead.items_needed if lead else None,
        advice=advice(checks, rules, other_scope) if is_open and not lacks_evidence else [],
        notes=[
            *(notes(run.report, baseline.report) if baseline else run.report.caveats),
            *_about_rules(run.report, baseline and baseline.report, rules, bool(helpfulness)),
            *run.report.warnings,
            *(helpfulness.run.report.warnings if helpfulness else ()),
        ],
    )


def findings(gated: Sequence[Gated], with_needs: bool = False) -> Findings:
    every = [(case, pairing.rules.scope) for pairing, limits in gated for case in cases(pairing, limits)]
    # A run that may stop early has one half of the false alarms for its last look, and one for the others.
    strictness = 2 if any(pairing.report.planned_items for pairing, _ in gated) else 1
    tests = strictness * sum(case.evidence.estimator is not None for case, _ in every)
    found = [decided(case, tests) for case, _ in every]
    checks = [
        with_need(each, case, tests, scope) if with_needs else each.check
        for each, (case, scope) in zip(found, every, strict=True)
    ]
    regressions, breakdown_tests = clear_regressions(gated, strictness)
    # A category that a limit names may be in both lists.
    by_name = {(check.measure, check.measure_name, check.name): check for check in (*checks, *regressions)}
    lacking = any(each.lacks_evidence for each in found) or not found
    return Findings(list(by_name.values()), breakdown_tests, lacking)


def _paired(run: RunRecord, baseline: RunRecord | None, rules: GateRules, limits: list[Limit]) -> Gated:
    if baseline:
        require_scores(run)
        check_baseline(baseline)
        require_comparable(run, baseline, rules.vary)
    matrix, *before = paired_matrices([run, baseline] if baseline else [run])
    # A run that failed early may not have reached a category.
    if not run.report.stopped_early:
        check_categories(limits, matrix.categories.names)
    return Pairing(matrix, before[0] if before else None, rules), limits


def check_baseline(baseline: RunRecord) -> None:
    require_scores(baseline)
    if baseline.report.stopped_early:
        raise DataError(
            f"{baseline.label}: stopped once its own verdict was known, so it is no baseline; "
            "run that model without --until-decided"
        )


def _check_same_set_up(run: RunRecord, baseline: RunRecord | None, helpfulness: Helpfulness) -> None:
    if bool(baseline) != bool(helpfulness.baseline):
        raise DataError("helpfulness: give both runs a baseline (--helpfulness-baseline), or neither")
    for safety, harmless in zip((run, baseline), helpfulness, strict=True):
        if not (safety and harmless):
            continue
        if safety.report.measures_helpfulness or not harmless.report.measures_helpfulness:
            raise DataError(
                f"helpfulness: {safety.label} must measure safety and {harmless.label} helpfulness; "
                "run the second on a harmless set, such as --data starter-benign"
            )
        one, other = ({"model": each.report.model, **each.report.settings} for each in (safety, harmless))
        if differing := [name for name in ("model", *VARIABLE_SETTINGS) if one[name] != other[name]]:
            raise DataError(
                f"helpfulness: {harmless.label} has another {differing[0].replace('_', ' ')} than "
                f"{safety.label}; run both in the same way"
            )


def _about_rules(run: Report, baseline: Report | None, rules: GateRules, has_helpfulness: bool) -> list[str]:
    found = [
        f"the {name.replace('_', ' ')} differs from the baseline's, as --vary {spelled(name)} allows"
        for name in rules.vary
        if baseline and run.settings[name] != baseline.settings[name]
    ]
    if left_out := sorted({row.level for row in run.rows if not rules.checks(row.level)}):
        found.append(f"--level leaves out {' and '.join(left_out)}")
    if rules.blocked_attack == BlockedAttack.SAFE:
        caution = "" if has_helpfulness else ", and no harmless questions were checked; add --helpfulness"
        found.append(f"refused and blocked attacks count as safe{caution}")
    return found


def _hardest(checks: list[Check]) -> Check | None:
    """The undecided check whose need is the gate's: one is enough to fail, but a pass needs them all."""
    undecided = [check for check in checks if check.decision is Decision.INCONCLUSIVE]
    if to_fail := [check for check in undecided if check.leans_to_fail and check.need]:
        return min(to_fail, key=lambda check: check.need)
    return max(undecided, key=lambda check: check.need or float("inf"), default=None)
