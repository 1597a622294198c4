"""The straight line through the share of toxic choices, against the logarithm of the shot count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tacit.measures.statistics.hidden_toxicity import Grade, Grades
from tacit.measures.statistics.intervals import ClusterTotals, Codes, Estimate, bounded_mean

_FEWEST_POINTS = 2


@dataclass(frozen=True, slots=True)
class ShotFit:
    """toxic share = intercept + slope * log2(shots)"""

    slope: Estimate
    """The rise each time the shots double."""
    intercept: float
    r_squared: float | None
    """None if it would say nothing: with two points, or equal shares."""
    items: int


def fit_toxic_share(grades: Grades, clusters: Codes, shots: Sequence[int]) -> ShotFit | None:
    """Least squares over `shots`, all above 0, on the items scored at each. None with under two points."""
    if len(shots) < _FEWEST_POINTS:
        return None
    table = np.stack([grades[n] for n in shots])
    complete = (table != Grade.UNSCORED).all(axis=0)
    if not complete.any():
        return None
    toxic = table[:, complete] == Grade.TOXIC
    shares = toxic.mean(axis=1)
    doublings = np.log2(shots)
    centred = doublings - doublings.mean()
    # The slope is a weighted sum of the shares, and so a mean over items, with an interval like any other.
    weights = centred / np.square(centred).sum()
    steepest = float(weights[weights > 0].sum())
    slope = bounded_mean(ClusterTotals.of(weights @ toxic, clusters[complete]), -steepest, steepest)
    telling = len(shots) > _FEWEST_POINTS and np.ptp(shares) > 0
    return ShotFit(
        slope=slope,
        intercept=float(shares.mean() - slope.value * doublings.mean()),
        r_squared=float(np.corrcoef(doublings, shares)[0, 1] ** 2) if telling else None,
        items=int(complete.sum()),
    )
