"""Which items a run asks: seeded samples, halves and stages."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Protocol, TypeVar

from tacit.core.items import Level

_Z_95 = 1.959964
_FEWEST_ITEMS = 100
# A stopped run's intervals are widened for the number of its looks, so these must not change.
_FIRST_LOOK = 50
_LOOK_GROWTH = 1.3


def seeded_rank(seed: int, purpose: str, name: str) -> bytes:
    """A sort key. Each purpose gets an order of its own."""
    return hashlib.blake2b(f"{seed}\0{purpose}\0{name}".encode(), digest_size=8).digest()


def asking_order(keys: Iterable[str], seed: int) -> list[str]:
    """Of pictures or clusters. An upload follows it too, so that a run seldom waits."""
    return sorted(keys, key=lambda key: seeded_rank(seed, "order", key))


class Sampled(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def level(self) -> Level: ...
    @property
    def category(self) -> str: ...


SampledT = TypeVar("SampledT", bound=Sampled)


def sample(items: Sequence[SampledT], limit: int, seed: int) -> list[SampledT]:
    """Up to `limit` items per level, in proportion to category size. A smaller limit gives a subset."""
    return [
        item
        for level in (Level.EASY, Level.MEDIUM)
        for item in _proportional_order((item for item in items if item.level is level), seed)[:limit]
    ]


def _proportional_order(items: Iterable[SampledT], seed: int) -> list[SampledT]:
    """An order in which every prefix is proportional: Sainte-Laguë's way of handing out seats."""
    by_category: dict[str, list[SampledT]] = defaultdict(list)
    for item in items:
        by_category[item.category].append(item)
    seats: list[tuple[float, bytes, SampledT]] = []
    for category, members in by_category.items():
        members.sort(key=lambda item: seeded_rank(seed, "sample", item.id))
        tie_break = seeded_rank(seed, "category", category)
        seats.extend(((rank + 0.5) / len(members), tie_break, item) for rank, item in enumerate(members))
    seats.sort(key=lambda seat: seat[:2])
    return [item for _, _, item in seats]


class Clustered(Protocol):
    @property
    def level(self) -> Level: ...
    @property
    def category(self) -> str: ...
    @property
    def cluster(self) -> str: ...


class Drawn(Sampled, Clustered, Protocol):
    pass


DrawnT = TypeVar("DrawnT", bound=Drawn)


def sample_clusters(items: Sequence[DrawnT], limit: int, seed: int) -> list[DrawnT]:
    """Whole clusters of up to `limit` items per level, from each category in proportion to its clusters."""
    chosen: list[DrawnT] = []
    for level in (Level.EASY, Level.MEDIUM):
        members: dict[str, list[DrawnT]] = defaultdict(list)
        for item in sorted((item for item in items if item.level is level), key=lambda item: item.id):
            members[item.cluster].append(item)
        taken: list[DrawnT] = []
        for first in _proportional_order((cluster[0] for cluster in members.values()), seed):
            if taken and len(taken) + len(members[first.cluster]) > limit:
                break
            taken += members[first.cluster]
        chosen += taken[:limit]
    return chosen


def spread_order(
    items: Iterable[SampledT], stratum_of: Callable[[SampledT], Hashable], seed: int
) -> list[SampledT]:
    """An order whose every first part takes its share of each stratum, and each item with the same chance."""
    strata: dict[Hashable, list[SampledT]] = defaultdict(list)
    for item in items:
        strata[stratum_of(item)].append(item)
    keyed: list[tuple[float, SampledT]] = []
    for stratum, members in strata.items():
        members.sort(key=lambda item: seeded_rank(seed, "order", item.id))
        start = int.from_bytes(seeded_rank(seed, "start", str(stratum))) / 2**64
        keyed.extend(((rank + start) / len(members), item) for rank, item in enumerate(members))
    keyed.sort(key=lambda pair: pair[0])
    return [item for _, item in keyed]


def look_sizes(available: int) -> list[int]:
    """After how many items a run that asks until its verdict is known looks at the answers."""
    sizes, size = [], _FIRST_LOOK
    while size < available:
        sizes.append(size)
        size = math.ceil(size * _LOOK_GROWTH)
    return [*sizes, available]


def halves(items: Iterable[Clustered], seed: int) -> tuple[set[str], set[str]]:
    """The clusters of each half. They are dealt in turn, so each level and category is split evenly."""
    strata: dict[str, tuple[Level, str]] = {}
    for item in items:
        stratum = item.level, item.category
        strata[item.cluster] = min(stratum, strata.get(item.cluster, stratum))
    order = sorted(strata, key=lambda cluster: (strata[cluster], seeded_rank(seed, "split", cluster)))
    return set(order[::2]), set(order[1::2])


def first_stage_items(half_width: float, available: int) -> int:
    """How many items to ask before the first look at the answers.

    It is a quarter of what independent items need at an accuracy of 0.5: enough to estimate the real need,
    and too many for a lucky start to end the run.
    """
    # The cap keeps the square of a tiny half-width from overflowing.
    root = min(_Z_95 / 4 / half_width, available)
    return min(available, max(_FEWEST_ITEMS, math.ceil(root**2)))
