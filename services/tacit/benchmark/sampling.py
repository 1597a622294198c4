"""The seeded sample behind `--limit`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

from tacit.benchmark.items import Level
from tacit.benchmark.seeding import seeded_rank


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
