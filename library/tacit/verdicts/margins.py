"""The smallest margin that a planned sample can pass."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import scipy

from tacit.core.items import Level
from tacit.core.wire import from_plain
from tacit.measures.matrix import Labels
from tacit.measures.statistics.intervals import ClusterTotals, Codes, difference
from tacit.v1 import gate_pb2
from tacit.verdicts.verdict import Scope

FLIP_RATIOS = (0.0, 0.03, 0.1)
_CHANCE_TO_PASS = 0.9
_SCATTERINGS = 5


def smallest_margins(
    clusters: Mapping[Level, Sequence[str]], repeats: int, rungs: int
) -> Iterator[gate_pb2.SmallestMargin]:
    """`clusters` has each item's cluster, and `rungs` counts the places that must all pass."""
    for scope in Scope:
        for level, names in clusters.items():
            codes = np.tile(Labels.of(list(names)).codes, repeats)
            for ratio in FLIP_RATIOS:
                margin = _margin(codes if scope is Scope.POPULATION else np.arange(len(codes)), ratio, rungs)
                values = {"scope": scope, "level": level, "flip_ratio": ratio, "margin": margin}
                yield from_plain(values, gate_pb2.SmallestMargin)


def _margin(clusters: Codes, flip_ratio: float, rungs: int) -> float:
    """The interval's upper end if the flips fall as badly as they do in all but the worst tenth of gates."""
    # Each rung has two checks.
    flips = flip_ratio * len(clusters)
    net_loss = scipy.special.ndtri(_CHANCE_TO_PASS ** (1 / (2 * rungs))) * np.sqrt(flips)
    gained = round(max(flips - net_loss, 0) / 2)
    lost = gained + int(np.ceil(net_loss))
    changes = np.concatenate([np.ones(lost), -np.ones(gained), np.zeros(len(clusters))])[: len(clusters)]
    random = np.random.default_rng(0)
    samples = (ClusterTotals.of(random.permutation(changes), clusters) for _ in range(_SCATTERINGS))
    return float(np.median([difference(sample).high for sample in samples]))
