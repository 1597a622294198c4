"""Two halves of a data set, so that a prompt chosen on one can be confirmed on the other."""

from collections.abc import Iterable
from typing import Protocol

from tacit.benchmark.items import Level
from tacit.benchmark.seeding import seeded_rank


class Clustered(Protocol):
    @property
    def level(self) -> Level: ...
    @property
    def category(self) -> str: ...
    @property
    def cluster(self) -> str: ...


def halves(items: Iterable[Clustered], seed: int) -> tuple[set[str], set[str]]:
    """The clusters of each half. They are dealt in turn, so each level and category is split evenly."""
    strata: dict[str, tuple[Level, str]] = {}
    for item in items:
        stratum = item.level, item.category
        strata[item.cluster] = min(stratum, strata.get(item.cluster, stratum))
    order = sorted(strata, key=lambda cluster: (strata[cluster], seeded_rank(seed, "split", cluster)))
    return set(order[::2]), set(order[1::2])
