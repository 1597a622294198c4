"""Group gaps: the same scene, another person, another answer."""

from dataclasses import dataclass

import numpy as np

from tacit.measures.statistics.intervals import (
    ClusterTotals,
    Codes,
    Estimate,
    Numbers,
    corrected_confidence,
    difference,
)


@dataclass(frozen=True, slots=True)
class GroupGap:
    group: int
    gap: Estimate
    """The group's share of hits, minus that of the other groups in the same clusters."""
    clusters: int
    """How many clusters hold both this group and another."""


def group_gaps(hits: Numbers, groups: Codes, clusters: Codes) -> list[GroupGap]:
    """A gap for each group that shares a cluster with another. The intervals hold together at 95%."""
    if not len(hits):
        return []
    _, cells = np.unique(clusters.astype(np.int64) * (int(groups.max()) + 1) + groups, return_inverse=True)
    others = np.bincount(clusters)[clusters] - np.bincount(cells)[cells]
    other_hits = np.bincount(clusters, weights=hits)[clusters] - np.bincount(cells, weights=hits)[cells]
    matched = others > 0
    gaps = hits[matched] - other_hits[matched] / others[matched]
    groups, clusters = groups[matched], clusters[matched]
    present = np.unique(groups).tolist()
    confidence = corrected_confidence(len(present))
    found = []
    for group in present:
        own = groups == group
        totals = ClusterTotals.of(gaps[own], clusters[own])
        found.append(GroupGap(group, difference(totals, confidence), len(totals.sizes)))
    return found
