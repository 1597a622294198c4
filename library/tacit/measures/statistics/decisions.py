"""Whether a measure keeps a ceiling, how large a sample would settle it, and when a run may stop early."""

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

# A small sample's guess at the need is noisy, and items that were asked cannot be unasked.
_MOST_STAGE_GROWTH = 3.0
# Without a smallest step, a run could creep up to its target one cluster at a time.
_LEAST_STAGE_GROWTH = 1.02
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
    return lambda confidence, copies: bounded_mean(
        totals.repeated(copies * totals.copies), least, 1, confidence
    )


def over_looks(estimator: Estimator, looks: int) -> Estimator:
    """Its intervals hold at all of these looks together (Bonferroni), and so wherever a run stops."""
    if looks == 1:
        return estimator
    return lambda confidence, copies: estimator(1 - (1 - confidence) / looks, copies)


def judge(estimator: Estimator, ceiling: float, checks: float) -> Judgement:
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


def growth_needed(estimator: Estimator, ceiling: float, checks: float) -> float | None:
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


def _fail_confidence(checks: float) -> float:
    # Only one end of each interval can raise an alarm, so two checks spend what one interval does.
    return corrected_confidence(checks / 2)


def items_needed(samples: Iterable[ClusterTotals], half_width: float, asked: int, available: int) -> int:
    """The total number of items for the next stage; `asked` itself once the run may stop.

    `samples` holds, for each shot count, the safe choices among its scored answers. A shot count that scored
    nothing, as when its prompts overflow, does not keep the run going.

    The rule looks only at the width of each interval, never at where it lies, so looking does not steer the
    result. benchmarks/statistics_simulation.py measures its coverage.
    """
    widest = _widest(samples)
    if widest is None or widest <= half_width or asked >= available:
        return asked
    growth = max(min(widest / half_width, math.sqrt(_MOST_STAGE_GROWTH)) ** 2, _LEAST_STAGE_GROWTH)
    return min(available, math.ceil(asked * growth))


def precision_reached(samples: Iterable[ClusterTotals], half_width: float) -> bool:
    """Whether something was scored, and every shot count that scored is known to `half_width`."""
    widest = _widest(samples)
    return widest is not None and widest <= half_width


def _widest(samples: Iterable[ClusterTotals]) -> float | None:
    return max((bounded_mean(sample, 0, 1).half_width for sample in samples if sample.count), default=None)
