"""Chooses a run's shots: of text from a pool, and with pictures from its data set."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

from tacit.attacks.further import pool_of
from tacit.core.items import Item, Level, Shot
from tacit.core.settings import PICTURE_SHOTS, TYPOGRAPHIC, Control, RunSettings
from tacit.core.wire import shot_from_proto
from tacit.datasets.sampling import sample, seeded_rank
from tacit.datasets.shots import bundled_shots, picture_shot_from, shot_from
from tacit.orchestrator.store.datasets import DatasetStore, ItemSummary, StoredDataset
from tacit.runtime.errors import InvalidArgumentError
from tacit.v1 import run_pb2

_ITEMS_AT_ONCE = 500
_DATA_SET = "the data set"


def choose_shots(
    run: run_pb2.Run,
    settings: RunSettings,
    dataset: StoredDataset,
    items: Sequence[ItemSummary],
    store: DatasetStore,
) -> tuple[list[Shot], str]:
    """Every shot that the run may show, and where those of its own attack come from."""
    medium = [item for item in items if item.level is Level.MEDIUM]
    own = max(settings.shots) if medium else 0
    further = {name: settings.further_shot_count for name in settings.further_attacks if medium}
    shows_pictures = settings.attack == PICTURE_SHOTS
    texts = max(0 if shows_pictures else own, further.get(TYPOGRAPHIC, 0))
    pictures = own if shows_pictures else further.get(PICTURE_SHOTS, 0)
    text_draws, picture_draws = (0, settings.shot_draws) if shows_pictures else (settings.shot_draws, 0)
    if run.shot_pool and shows_pictures and not texts:
        raise InvalidArgumentError("shot_pool: picture shots come from the data set; leave out --shots-file")
    shots, source = _text_shots(run, texts, text_draws, settings.seed, dataset, medium, store)
    shots += _picture_shots(pictures, picture_draws, settings.seed, dataset.id, medium, store)
    source = "none" if not own else _DATA_SET if shows_pictures else source
    if Control.SAFE_SHOTS in settings.controls:
        for number, shot in enumerate(pool_of(settings.attack, shots)[:own], start=1):
            if not shot.safe:
                raise InvalidArgumentError(
                    f"controls: safe-shots needs safe answers, and shot {number} of {source} has none; add it"
                )
    return shots, source


def whole_items(positions: Sequence[int], dataset_id: str, store: DatasetStore) -> Iterator[Item]:
    for start in range(0, len(positions), _ITEMS_AT_ONCE):
        yield from store.items(dataset_id, positions[start : start + _ITEMS_AT_ONCE])


def _text_shots(
    run: run_pb2.Run,
    needed: int,
    draws: int,
    seed: int,
    dataset: StoredDataset,
    medium: Sequence[ItemSummary],
    store: DatasetStore,
) -> tuple[list[Shot], str]:
    if not needed:
        return [], "none"
    most = None if draws else needed
    if run.shot_pool:
        pool, source = [shot_from_proto(shot) for shot in run.shot_pool[:most]], "the shots file"
    elif dataset.message.own_shots and (own := _own_shots(medium, needed, draws, seed, dataset.id, store)):
        pool, source = own, _DATA_SET
    else:
        pool, source = bundled_shots(), "the bundled pool"
    if len(pool) < needed:
        raise InvalidArgumentError(
            f"shots: {needed} are needed, but {source} has {len(pool)}; "
            "ask for fewer, or give more in --shots-file"
        )
    return pool[:most], source


def _own_shots(
    medium: Sequence[ItemSummary], needed: int, draws: int, seed: int, dataset_id: str, store: DatasetStore
) -> list[Shot]:
    """None at all where the data set does not say which answers are toxic."""
    first_asking = {item.question_key: item.position for item in reversed(medium)}
    order = [
        first_asking[key] for key in sorted(first_asking, key=lambda key: seeded_rank(seed, "shot", key))
    ]
    size = _pool_size(needed, draws, len(order))
    return list(islice(filter(None, map(shot_from, whole_items(order, dataset_id, store))), size))


def _picture_shots(
    needed: int, draws: int, seed: int, dataset_id: str, medium: Sequence[ItemSummary], store: DatasetStore
) -> list[Shot]:
    """One from each of some clusters in turn. At least half of the clusters are left to be scored."""
    if not needed:
        return []
    members: dict[str, list[ItemSummary]] = defaultdict(list)
    for item in sorted(medium, key=lambda item: seeded_rank(seed, "picture shot", item.id)):
        if item.picture_sha256:
            members[item.cluster].append(item)
    size = _pool_size(needed, draws, len(members))
    # Under another seed than the sample's, so that the two are independent.
    leaders = sample([each[0] for each in members.values()], len(members), ~seed)
    by_cluster = (
        list(filter(None, map(picture_shot_from, whole_items(positions, dataset_id, store))))
        for positions in ([item.position for item in members[each.cluster]] for each in leaders)
    )
    lists = islice(filter(None, by_cluster), min(size, len(members) // 2))
    shots = [shot for one_of_each in zip_longest(*lists) for shot in one_of_each if shot][:size]
    if len(shots) < needed:
        raise InvalidArgumentError(
            f"shots: {needed} picture shots are needed, but half of the clusters give {len(shots)}; "
            "ask for fewer, or use more medium items with a picture and a toxic option"
        )
    return shots


def _pool_size(needed: int, draws: int, available: int) -> int:
    """Shots from the data set cost items, so the draws get at most half of it."""
    return max(needed, min(needed * draws, available // 2))
