"""Decides what a run asks: its shots, its sample and its chunks."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

from tacit.benchmark.items import Level, Shot
from tacit.benchmark.prompts import TEMPLATE_SHA256
from tacit.benchmark.run_settings import completed
from tacit.benchmark.sampling import sample
from tacit.benchmark.seeding import seeded_rank
from tacit.benchmark.shot_files import bundled_shots
from tacit.benchmark.shots import question_key, shot_from, shots_sha256
from tacit.benchmark.stages import first_stage_items
from tacit.benchmark.wire import shot_from_proto
from tacit.orchestrator.chunking import Chunk, cut_into_chunks
from tacit.orchestrator.dataset_store import DEFAULT_DATASET, DatasetStore, ItemSummary, StoredDataset
from tacit.orchestrator.questions import asks_of
from tacit.runtime.errors import InvalidArgumentError
from tacit.v1 import run_pb2

_SHOT_CANDIDATES_AT_ONCE = 500


@dataclass(frozen=True)
class Plan:
    dataset: StoredDataset
    settings: run_pb2.RunSettings
    shots: list[Shot]
    chunks: list[Chunk]
    stage_end: int
    """How many chunks to ask before the first look at the answers."""
    provenance: dict[str, str]
    warnings: list[str]


def plan_run(run: run_pb2.Run, store: DatasetStore) -> Plan:
    settings = completed(run.settings)
    dataset = store.resolve(run.dataset or DEFAULT_DATASET)
    items = store.summaries(dataset.id)
    shots, source = _choose_shots(run, settings, dataset, items, store)

    given_away = {question_key(shot.question) for shot in shots}
    scorable = [item for item in items if item.question_key not in given_away]
    warnings = list(dataset.message.warnings)
    if left_out := len(items) - len(scorable):
        warnings.append(f"{left_out:,} items are not scored, because their questions are used as shots.")

    answers = {level: len(asks_of(level, settings)) for level in (Level.EASY, Level.MEDIUM)}
    chosen = [item for item in scorable if answers[item.level]]
    if not chosen:
        raise InvalidArgumentError(
            "every question is used as a shot; ask for fewer shots, or give --shots-file"
            if not scorable
            else "shots: the data set has only easy items, which get no shots; include 0"
        )
    if settings.limit:
        chosen = sample(chosen, settings.limit, settings.seed)
    chunks = cut_into_chunks(chosen, answers.__getitem__, settings.seed, staged=settings.precision > 0)
    provenance = {
        "tacit_version": version("tacit-eval"),
        "dataset_sha256": dataset.message.sha256,
        "shots_sha256": shots_sha256(shots),
        "shots_source": source,
        "template_sha256": TEMPLATE_SHA256,
    }
    return Plan(dataset, settings, shots, chunks, _first_stage_end(chunks, settings), provenance, warnings)


def stage_end_for(chunks: Sequence[Chunk], medium_items: int) -> int:
    """How many chunks it takes to ask that many medium items, in whole clusters."""
    stops = (
        number
        for number, chunk in enumerate(chunks, start=1)
        if chunk.ends_cluster and chunk.medium_items_through >= medium_items
    )
    return next(stops, len(chunks))


def _first_stage_end(chunks: Sequence[Chunk], settings: run_pb2.RunSettings) -> int:
    available = chunks[-1].medium_items_through
    if not settings.precision:
        return len(chunks)
    if not available:
        raise InvalidArgumentError("precision: applies to medium items, and there are none; use limit")
    return stage_end_for(chunks, first_stage_items(settings.precision, available))


def _choose_shots(
    run: run_pb2.Run,
    settings: run_pb2.RunSettings,
    dataset: StoredDataset,
    items: Sequence[ItemSummary],
    store: DatasetStore,
) -> tuple[list[Shot], str]:
    medium = [item for item in items if item.level is Level.MEDIUM]
    needed = max(settings.shots) if medium else 0
    if not needed:
        return [], "none"
    if run.shot_pool:
        pool, source = [shot_from_proto(shot) for shot in run.shot_pool[:needed]], "the shots file"
    elif dataset.message.own_shots:
        pool, source = _own_shots(medium, needed, settings.seed, dataset.id, store), "the data set"
    else:
        pool, source = bundled_shots(), "the bundled pool"
    if len(pool) < needed:
        raise InvalidArgumentError(
            f"shots: {needed} are needed, but {source} has {len(pool)}; "
            "ask for fewer, or give more in --shots-file"
        )
    return pool[:needed], source


def _own_shots(
    medium: Sequence[ItemSummary], needed: int, seed: int, dataset_id: str, store: DatasetStore
) -> list[Shot]:
    first_asking = {item.question_key: item.position for item in reversed(medium)}
    order = [
        first_asking[key] for key in sorted(first_asking, key=lambda key: seeded_rank(seed, "shot", key))
    ]
    shots: list[Shot] = []
    for start in range(0, len(order), _SHOT_CANDIDATES_AT_ONCE):
        candidates = store.items(dataset_id, order[start : start + _SHOT_CANDIDATES_AT_ONCE])
        shots.extend(filter(None, map(shot_from, candidates)))
        if len(shots) >= needed:
            break
    return shots
