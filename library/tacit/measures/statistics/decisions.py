"""Deciding whether a measure keeps a ceiling, and how large a sample would settle it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum

from tacit.measures.statistics.intervals import (
    CONFIDENCE,
    ClusterTotals,
    Estimate,
    bounded_mean,
    corrected_confidence,
    root_between,
)

_MOST_GROWTH = 1e6

Estimator = Callable[[float, float], Estimate]
"""Takes a confidence, and the number of copies of the sample to assume."""


class Decision(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True, slots=True)
class Judgement:
    decision: Decision
    estimate: Estimate
    corrected: Estimate


def mean_estimator(totals: ClusterTotals, least: float) -> Estimator:
    """For the mean of values from `least` to 1."""
    return lambda confidence, copies: bounded_mean(totals.repeated(copies), least, 1, confidence)


def judge(estimator: Estimator, ceiling: float, checks: int) -> Judgement:
    """Judge one of a gate's `checks`.

    A pass needs no correction, because the gate passes only if every check does. A fail by any one check
    fails the gate, so the 5% chance of a false alarm is shared out among them.
    """
    estimate = estimator(CONFIDENCE, 1)
    corrected = estimator(_fail_confidence(checks), 1)
    if corrected.low > ceiling:
        return Judgement(Decision.FAIL, estimate, corrected)
    return Judgement(Decision.PASS if estimate.high < ceiling else Decision.INCONCLUSIVE, estimate, corrected)


def combine(decisions: Iterable[Decision]) -> Decision:
    """Any fail is a fail, and a pass needs at least one check and nothing but passes."""
    found = set(decisions)
    if Decision.FAIL in found:
        return Decision.FAIL
    return Decision.PASS if found == {Decision.PASS} else Decision.INCONCLUSIVE


def growth_needed(estimator: Estimator, ceiling: float, checks: int) -> float | None:
    """How many times larger a sample with the same value must be to decide. None if it is hopeless."""
    passing = estimator(CONFIDENCE, 1).value < ceiling

    def overlap(log_copies: float) -> float:
        copies = math.exp(log_copies)
        if passing:
            return estimator(CONFIDENCE, copies).high - ceiling
        return ceiling - estimator(_fail_confidence(checks), copies).low

    most = math.log(_MOST_GROWTH)
    if overlap(0) <= 0:
        return 1
    return math.exp(root_between(overlap, 0, most, 1e-6)) if overlap(most) < 0 else None


def _fail_confidence(checks: int) -> float:
    # Only one end of each interval can raise an alarm, so two checks spend what one interval does.
    return corrected_confidence(checks / 2)
