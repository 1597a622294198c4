"""Paired differences between two runs."""

import numpy as np

from tacit.scoring.statistics.intervals import (
    CONFIDENCE,
    ClusterTotals,
    Codes,
    Estimate,
    Numbers,
    bounded_mean,
)


def corrected_confidence(tests: float) -> float:
    """The confidence at which `tests` intervals all hold together 95% of the time (Bonferroni)."""
    return 1 - (1 - CONFIDENCE) / max(tests, 1)


def changes(before: Numbers, after: Numbers, clusters: Codes) -> ClusterTotals:
    """After minus before, for the same items' hits in two runs."""
    return ClusterTotals.of(after.astype(np.int8) - before.astype(np.int8), clusters)


def difference(totals: ClusterTotals, confidence: float = CONFIDENCE) -> Estimate:
    """The mean of changes that each lie between -1 and 1."""
    return bounded_mean(totals, -1, 1, confidence)
