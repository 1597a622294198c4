"""Which items a run asks: seeded samples, halves and stages."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

from tacit.core.items import Level

_Z_95 = 1.959964
_FEWEST_ITEMS = 100


def seeded_rank(seed: int, purpose: str, name: str) -> bytes:
    """A sort key. Each purpose gets an order of its own."""
    return hashlib.blake2b(f"{seed}\0{purpose}\0{name}".encode(), digest_size=8).digest()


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
