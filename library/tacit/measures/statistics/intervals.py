"""Intervals for means of clustered answers.

Each end of an interval adds one imaginary cluster whose answers all pull that way, then takes a quantile of
the beta distribution with the resulting mean and cluster-robust variance. With one answer per cluster this is
exactly Clopper-Pearson. The imaginary cluster keeps an interval wide at 0%, at 100% and with few clusters.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

CONFIDENCE = 0.95
_LARGEST_RATIO = 1e6
_ROUNDING = 1e-9

Numbers = NDArray[Any]
"""Booleans, integers or floats."""
Codes = NDArray[np.integer[Any]]
"""Small whole numbers from 0 that stand for names, such as clusters. Gaps are fine."""


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def ci(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2

    def negated(self) -> "Estimate":
        # Subtracting from 0.0 avoids a negative zero, which would print as "-0.0".
        return Estimate(0.0 - self.value, 0.0 - self.high, 0.0 - self.low)


@dataclass(frozen=True, slots=True)
class ClusterTotals:
    """For each cluster that has answers, the sum of their values and their number."""

    sums: Numbers
    sizes: Numbers
    copies: float = 1
    """Intervals treat each cluster as seen this often, which foretells what a larger sample would give."""

    @classmethod
    def of(cls, values: Numbers, clusters: Codes) -> "ClusterTotals":
        sizes = np.bincount(clusters)
        present = sizes > 0
        return cls(np.bincount(clusters, weights=values)[present], sizes[present])

    @property
    def count(self) -> int:
        return int(self.sizes.sum())

    @property
    def mean(self) -> float:
        return float(self.sums.sum() / self.sizes.sum())

    def negated(self) -> "ClusterTotals":
        return replace(self, sums=0.0 - self.sums)

    def repeated(self, copies: float) -> "ClusterTotals":
        return replace(self, copies=copies)


def proportion(hits: Numbers, clusters: Codes, confidence: float = CONFIDENCE) -> Estimate | None:
    """The share of scored answers that are hits, or None if there are no answers."""
    return bounded_mean(ClusterTotals.of(hits, clusters), 0, 1, confidence) if len(hits) else None


def bounded_mean(
    totals: ClusterTotals, least: float, most: float, confidence: float = CONFIDENCE
) -> Estimate:
    """The mean of values that can range from `least` to `most`."""
    tail = (1 - confidence) / 2
    # Subtracting from 0.0 avoids a negative zero, which would print as "-0.0".
    return Estimate(
        totals.mean, 0.0 - _upper_limit(totals.negated(), -least, tail), _upper_limit(totals, most, tail)
    )


def _upper_limit(totals: ClusterTotals, most: float, tail: float) -> float:
    """A limit that the true mean exceeds with a chance of `tail`, for values that cannot exceed `most`."""
    sums, sizes, copies = totals.sums, totals.sizes, totals.copies
    start = float((sums / sizes).min())
    span = most - start
    if span < _ROUNDING:
        return float(most)
    count = totals.count * copies
    # The imaginary cluster is as large as the cluster of a typical answer.
    extra = float(np.square(sizes).sum()) / totals.count
    mean = (totals.mean * count + most * extra) / (count + extra)
    squares = copies * float(np.square(sums - mean * sizes).sum()) + (extra * (most - mean)) ** 2
    clusters = count / extra + 1
    variance = squares / (count + extra) ** 2 * clusters / (clusters + 1)
    # The beta distribution with that mean and variance, stretched from the lowest cluster to `most`.
    share = (mean - start) / span
    strength = share * (1 - share) * span**2 / variance - 1
    quantile = float(scipy.special.betaincinv(share * strength, (1 - share) * strength, 1 - tail))
    return min(max(start + quantile * span, totals.mean), float(most))


def ratio(
    top: ClusterTotals,
    bottom: ClusterTotals,
    extremes: Sequence[tuple[float, float]],
    confidence: float = CONFIDENCE,
) -> Estimate:
    """The ratio of two means over the same answers, by Fieller's method. The bottom mean must be positive.

    `extremes` lists the most extreme (top, bottom) pairs that one answer can have.
    """
    tail = (1 - confidence) / 2
    value = top.mean / bottom.mean

    def reach(sign: int) -> float:
        def excess(distance: float) -> float:
            guess = value + sign * distance
            residuals = replace(top, sums=sign * (top.sums - guess * bottom.sums))
            return _upper_limit(residuals, max(sign * (t - guess * b) for t, b in extremes), tail)

        return _first_root(excess)

    return Estimate(value, value - reach(-1), value + reach(1))


def _first_root(falling: Callable[[float], float]) -> float:
    near, far = 0.0, falling(0.0)
    if far < _ROUNDING:
        return 0.0
    while falling(far) > 0:
        if far > _LARGEST_RATIO:
            return _LARGEST_RATIO
        near, far = far, far * 4
    return root_between(falling, near, far, 1e-9)


def corrected_confidence(tests: float) -> float:
    """The confidence at which `tests` intervals all hold together 95% of the time (Bonferroni)."""
    return 1 - (1 - CONFIDENCE) / max(tests, 1)


def changes(before: Numbers, after: Numbers, clusters: Codes) -> ClusterTotals:
    """After minus before, for the same items' values in two runs."""
    return ClusterTotals.of(after.astype(float) - before, clusters)


def difference(totals: ClusterTotals, confidence: float = CONFIDENCE) -> Estimate:
    """The mean of changes that each lie between -1 and 1."""
    return bounded_mean(totals, -1, 1, confidence)


def root_between(function: Callable[[float], float], low: float, high: float, tolerance: float) -> float:
    # Importing this takes a third of a second, which every command that prints a report would pay.
    from scipy.optimize import brentq

    return float(brentq(function, low, high, xtol=tolerance))
