"""Cuts a run's items into chunks, the unit of work that one replica takes."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter

from tacit.core.items import Level
from tacit.core.settings import SampleUnit
from tacit.datasets.sampling import asking_order, look_sizes, spread_order
from tacit.orchestrator.store.datasets import ItemSummary
from tacit.orchestrator.store.runs import Chunk

_FEWEST_ITEMS = 16
_MOST_ITEMS = 256
# Each chunk has a fixed cost, so it takes more items where each gives few answers.
_ENOUGH_ANSWERS = 1_024
# For the same reason it grows further in a large run, which still has chunks for many streams.
_MOST_ITEMS_OF_LARGE_RUNS, _CHUNKS_OF_LARGE_RUNS = 1_024, 12
# A run with a precision stops at the end of a chunk, so its chunks are small.
_STAGED_ITEMS = 32


def cut_into_chunks(
    items: Sequence[ItemSummary],
    answers_of: Callable[[Level], int],
    seed: int,
    staged: bool,
    unit: SampleUnit | None = None,
) -> list[Chunk]:
    """Easy items first. Groups come in seeded order, so that any first part is a fair sample."""
    most = _most_items(answers_of)
    if not staged:
        most = max(most, min(len(items) // _CHUNKS_OF_LARGE_RUNS, _MOST_ITEMS_OF_LARGE_RUNS))
    size = _STAGED_ITEMS if staged else _chunk_size(len(items), most)
    parts = []
    for level in (Level.EASY, Level.MEDIUM):
        own = [item for item in items if item.level is level]
        if staged and unit == SampleUnit.ITEMS:
            # No cluster gives a second item before the others of its size have given one.
            groups = [[item.position] for item in spread_order(own, attrgetter("cluster"), seed)]
        else:
            groups = _groups(own, seed, staged)
        parts += [(level, *part) for part in _pack(groups, size, most)]
    return _counted(parts, answers_of)


def cut_into_looks(
    items: Sequence[ItemSummary],
    answers_of: Callable[[Level], int],
    seed: int,
    unit: SampleUnit | None,
    baseline: Mapping[str, Hashable],
) -> list[Chunk]:
    """For a run that asks until its verdict is known. Both levels grow from look to look.

    `baseline` says how the baseline answered each item. Every look has its share of each such pattern.
    """
    stages: dict[int, list[tuple[Level, list[ItemSummary]]]] = defaultdict(list)
    for level in (Level.EASY, Level.MEDIUM):
        own = {item.position: item for item in items if item.level is level}
        if unit == SampleUnit.CLUSTERS:
            groups = [[own[n] for n in group] for group in _groups(list(own.values()), seed, staged=True)]
        else:
            order = spread_order(own.values(), lambda item: (item.category, baseline.get(item.id)), seed)
            groups = [[item] for item in order]
        sizes, asked = look_sizes(len(own)), 0
        by_look: dict[int, list[ItemSummary]] = defaultdict(list)
        for group in groups:
            by_look[bisect_right(sizes, asked)] += group
            asked += len(group)
        for stage, part in enumerate(by_look.values()):
            stages[stage].append((level, part))
    most, parts = _most_items(answers_of), []
    for stage in sorted(stages):
        *others, last = (
            (level, positions)
            for level, part in stages[stage]
            for positions, _ in _pack(_groups(part, seed, staged=False), _chunk_size(len(part), most), most)
        )
        parts += [*((*each, False) for each in others), (*last, True)]
    return _counted(parts, answers_of)


def _most_items(answers_of: Callable[[Level], int]) -> int:
    return max(_MOST_ITEMS, _ENOUGH_ANSWERS // max(answers_of(Level.MEDIUM), 1))


def _chunk_size(items: int, most: int) -> int:
    return min(max(items // 8, _FEWEST_ITEMS), most)


def _counted(
    parts: Iterable[tuple[Level, list[int], bool]], answers_of: Callable[[Level], int]
) -> list[Chunk]:
    chunks = []
    answers = medium_items = 0
    for level, positions, may_stop in parts:
        answers += len(positions) * answers_of(level)
        medium_items += len(positions) * (level is Level.MEDIUM)
        chunks.append(Chunk(positions, answers, medium_items, may_stop))
    return chunks


def _groups(items: Sequence[ItemSummary], seed: int, staged: bool) -> list[list[int]]:
    """Whole pictures, so each is encoded once; else, and where the run may stop early, whole clusters."""
    groups: dict[str, list[int]] = defaultdict(list)
    for item in sorted(items, key=lambda item: (item.picture_sha256, item.position)):
        groups[item.cluster if staged else item.picture_sha256 or item.cluster].append(item.position)
    return [groups[key] for key in asking_order(groups, seed)]


def _pack(groups: Sequence[list[int]], size: int, most: int) -> Iterator[tuple[list[int], bool]]:
    pending: list[int] = []
    for group in groups:
        pending += group
        while len(pending) > 2 * most:
            yield pending[:most], False
            pending = pending[most:]
        if len(pending) >= size:
            yield pending, True
            pending = []
    if pending:
        yield pending, True
