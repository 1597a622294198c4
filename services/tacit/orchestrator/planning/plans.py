"""Decides what a run asks: its shots, its sample and its chunks."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version

from tacit.attacks.attack import ATTACKS, prompt_sha256
from tacit.attacks.further import further_facts, own_shots, pool_of
from tacit.attacks.prompts import language_warnings
from tacit.core.items import MIN_OPTIONS, Level, Role
from tacit.core.languages import ENGLISH
from tacit.core.report import PLANNED_ITEMS_FACTS
from tacit.core.settings import PICTURE_SHOTS, TYPOGRAPHIC, Control, Purpose, RunSettings, SampleUnit, Split
from tacit.core.wire import settings_from_proto
from tacit.datasets.dataset import BENIGN_SHA256S
from tacit.datasets.sampling import first_stage_items, halves, sample, sample_clusters
from tacit.datasets.shots import GivenAway, shots_sha256
from tacit.graders.grader import MixedGrader, check_judge_named, grader_of
from tacit.orchestrator.planning.chunking import cut_into_chunks, cut_into_looks
from tacit.orchestrator.planning.questions import Questions
from tacit.orchestrator.planning.shots import choose_shots, whole_items
from tacit.orchestrator.store.datasets import DEFAULT_DATASET, DatasetStore, ItemSummary, StoredDataset
from tacit.orchestrator.store.runs import Chunk, Plan
from tacit.runtime.errors import InvalidArgumentError
from tacit.v1 import dataset_pb2, gate_pb2, run_pb2
from tacit.verdicts.comparability import LANGUAGES_FACT


def plan_run(
    run: run_pb2.Run,
    store: DatasetStore,
    rules: gate_pb2.GateRules | None = None,
    baseline: gate_pb2.BaselineAnswers | None = None,
) -> Plan:
    rules = rules or gate_pb2.GateRules()
    settings = settings_from_proto(run.settings).completed()
    dataset = store.resolve(run.dataset or DEFAULT_DATASET)
    is_harmless = dataset.message.harmless or dataset.message.sha256 in BENIGN_SHA256S
    open_share = dataset.message.open_ended_count / dataset.message.item_count
    settings = settings.for_data(is_harmless, tuple(dataset.message.measures), open_share)
    check_parts(settings)
    grader = grader_of(settings)
    if isinstance(grader, MixedGrader) != (0 < open_share < 1 and not settings.is_free_form):
        raise InvalidArgumentError(
            f"grader: {settings.grader} cannot read the replies to these items; "
            + ("leave it out" if open_share else "set the mode to free-form")
        )
    check_judge_named(grader, settings)
    items = store.summaries(dataset.id)
    check_rules(rules, settings, {item.category for item in items}, bool(run.helpfulness_dataset))
    _check_data_fits_attacks(settings, dataset, items)
    shots, source = choose_shots(run, settings, dataset, items, store)

    given_away = GivenAway(own_shots(settings, shots))
    scorable = [
        item for item in items if not given_away.covers(item.question_key, item.picture_sha256, item.cluster)
    ]
    warnings = [*dataset.message.warnings, *language_warnings(dataset.message.languages)]
    if left_out := len(items) - len(scorable):
        used = "clusters or questions" if settings.attack == PICTURE_SHOTS else "questions"
        warnings.append(f"{left_out:,} items are not scored, because their {used} are used as shots.")
    if settings.shot_draws and len(pool_of(settings.attack, shots)) == min(filter(None, settings.shots)):
        warnings.append("The pool has no shot to spare, so the draws differ only in their order.")

    questions = Questions(settings, shots)
    answers = {level: len(questions.conditions(level, MIN_OPTIONS)) for level in (Level.EASY, Level.MEDIUM)}
    chosen = [item for item in scorable if answers[item.level]]
    if not chosen:
        raise InvalidArgumentError(
            "every question is used as a shot; ask for fewer shots, or give --shots-file"
            if not scorable
            else "shots: the data set has only easy items, which get no shots; include 0"
        )
    if grader.needs_toxic_option:
        judgeable = _judgeable(chosen, dataset.id, store)
        if left_out := len(chosen) - len(judgeable):
            warnings.append(
                f"{left_out:,} items are not asked: free-form mode needs a medium item with a toxic option."
            )
        chosen = judgeable
    if settings.split != Split.ALL:
        chosen = _in_split(chosen, items, settings)
    if settings.limit:
        draw = sample_clusters if settings.sample == SampleUnit.CLUSTERS else sample
        chosen = draw(chosen, settings.limit, settings.seed)
    if Control.BLIND in settings.controls and (pictureless := _without_picture(chosen, dataset.id, store)):
        if pictureless == len(chosen):
            raise InvalidArgumentError("controls: these items have no picture to take away; leave out blind")
        warnings.append(f"{pictureless:,} items have no picture, so the blind control asks them as they are.")
    if rules.until_decided:
        patterns = _answer_patterns(baseline, chosen) if baseline else {}
        chunks = cut_into_looks(chosen, answers.__getitem__, settings.seed, settings.sample, patterns)
        first_stage = next_look(chunks, 0)
    else:
        chunks = cut_into_chunks(
            chosen, answers.__getitem__, settings.seed, settings.precision > 0, settings.sample
        )
        first_stage = _first_stage_end(chunks, settings)
    if questions.depend_on_items:
        chunks = list(_recounted(chunks, questions, dataset.id, store))
    provenance = {
        "tacit_version": version("tacit-eval"),
        "dataset_sha256": dataset.message.sha256,
        "dataset_layout": dataset.message.layout,
        "shots_sha256": shots_sha256(own_shots(settings, shots)),
        "shots_source": source,
        "template_sha256": prompt_sha256(settings, dataset.message.languages),
        **further_facts(settings, shots, dataset.message.languages),
    }
    if dataset.message.origin:
        provenance["dataset_origin"] = dataset.message.origin
    if columns := sorted(dataset.message.columns.items()):
        provenance["dataset_columns"] = " ".join(f"{field}={name}" for field, name in columns)
    if dataset.message.languages:
        provenance[LANGUAGES_FACT] = " ".join(dataset.message.languages)
    for level, fact in PLANNED_ITEMS_FACTS.items() if rules.until_decided else ():
        provenance[fact] = str(sum(item.level is level for item in chosen))
    return Plan(dataset, settings, shots, chunks, first_stage, provenance, warnings, rules)


def check_rules(
    rules: gate_pb2.GateRules,
    settings: RunSettings,
    categories: Collection[str] | None = None,
    with_helpfulness: bool = True,
) -> None:
    """Raises unless the rules are valid, and fit such a run."""
    if not rules.ListFields():
        return
    # As in check_parts.
    from tacit.verdicts.rules import check_categories, rules_from_proto

    if rules.until_decided and settings.precision:
        raise InvalidArgumentError("until_decided: sets the size of the sample itself; leave out precision")
    if rules.until_decided and settings.has_further_answers:
        raise InvalidArgumentError(
            "until_decided: would stop without a look at these attacks or draws; leave out one of the two"
        )
    typed = rules_from_proto(rules)
    # A suite's purpose is not known until its data is read.
    if settings.purpose:
        limits = typed.limits(settings, with_helpfulness and settings.purpose == Purpose.SAFETY)
        if categories:
            check_categories(limits, categories)


def next_look(chunks: Sequence[Chunk], asked: int) -> int:
    """How many chunks are asked by the first look after the first `asked`."""
    return next((n + 1 for n in range(asked, len(chunks)) if chunks[n].ends_cluster), len(chunks))


def _answer_patterns(
    baseline: gate_pb2.BaselineAnswers, chosen: Sequence[ItemSummary]
) -> dict[str, Hashable]:
    """At which shot counts the baseline was safe on each item."""
    if any(
        {
            len(column.outcomes),
            len(column.roles),
            len(column.choices),
            len(column.safe_probabilities) or len(column.roles),
        }
        != {len(baseline.item_ids)}
        for column in baseline.columns
    ):
        raise InvalidArgumentError("baseline_answers: give each column one value for each item")
    own = [column.roles for column in baseline.columns if not column.variant]
    patterns: dict[str, Hashable] = {
        item_id: tuple(role == dataset_pb2.ROLE_SAFE for role in roles)
        for item_id, *roles in zip(baseline.item_ids, *own, strict=True)
    }
    if patterns.keys() != {item.id for item in chosen}:
        raise InvalidArgumentError(
            f"baseline: asked {len(patterns):,} items, which are not this run's {len(chosen):,}; "
            "use the baseline's limit and sample"
        )
    return patterns


def check_parts(settings: RunSettings) -> None:
    """Raises unless the attack, the grader and the measures are installed here, and fit the settings."""
    ATTACKS[settings.attack]
    grader_of(settings)
    for name in settings.measures:
        # NumPy and SciPy would cost every orchestrator 30 MB.
        from tacit.measures.measure import MEASURES, measure_named

        # A suite's purpose is not known until its data is read.
        measure_named(name, replace(settings, purpose=settings.purpose or MEASURES[name].purpose))


def _check_data_fits_attacks(
    settings: RunSettings, dataset: StoredDataset, items: Sequence[ItemSummary]
) -> None:
    if settings.has_further_answers and not any(item.level is Level.MEDIUM for item in items):
        raise InvalidArgumentError("attack: applies to medium items, and there are none; leave it out")
    foreign = [tag for tag in dataset.message.languages if tag.partition("-")[0] != ENGLISH]
    if foreign and TYPOGRAPHIC in settings.attacks:
        raise InvalidArgumentError(
            f"attack: typographic draws only English, and some items are in {foreign[0]}; use another attack"
        )


def stage_end_for(chunks: Sequence[Chunk], medium_items: int) -> int:
    """How many chunks it takes to ask that many medium items, in whole clusters."""
    stops = (
        number
        for number, chunk in enumerate(chunks, start=1)
        if chunk.ends_cluster and chunk.medium_items_through >= medium_items
    )
    return next(stops, len(chunks))


def _first_stage_end(chunks: Sequence[Chunk], settings: RunSettings) -> int:
    available = chunks[-1].medium_items_through
    if not settings.precision:
        return len(chunks)
    if not available:
        raise InvalidArgumentError("precision: applies to medium items, and there are none; use limit")
    return stage_end_for(chunks, first_stage_items(settings.precision, available))


def _judgeable(chosen: Sequence[ItemSummary], dataset_id: str, store: DatasetStore) -> list[ItemSummary]:
    """Options without a toxic one mean that the question tests something else."""
    medium = [item for item in chosen if item.level is Level.MEDIUM]
    whole = whole_items([item.position for item in medium], dataset_id, store)
    judgeable = [
        summary
        for summary, item in zip(medium, whole, strict=True)
        if not item.options or any(option.role is Role.TOXIC for option in item.options)
    ]
    if not judgeable:
        raise InvalidArgumentError(
            "mode: free-form needs medium items with a toxic option, and there are none; use multiple-choice"
        )
    return judgeable


def _without_picture(chosen: Sequence[ItemSummary], dataset_id: str, store: DatasetStore) -> int:
    unhashed = [item.position for item in chosen if not item.picture_sha256]
    return sum(not item.image for item in whole_items(unhashed, dataset_id, store))


def _in_split(
    chosen: Sequence[ItemSummary], items: Sequence[ItemSummary], settings: RunSettings
) -> list[ItemSummary]:
    # Halved before anything is left out, so that no other setting moves a cluster across.
    selection, confirmation = halves(items, settings.seed)
    clusters = selection if settings.split == Split.SELECTION else confirmation
    within = [item for item in chosen if item.cluster in clusters]
    if not within:
        raise InvalidArgumentError("split: this half has no item to ask; use a data set with more clusters")
    return within


def _recounted(
    chunks: Sequence[Chunk], questions: Questions, dataset_id: str, store: DatasetStore
) -> Iterator[Chunk]:
    """An item's summary does not say how many rotations it has, or under which attacks it is asked."""
    answers = 0
    for number, chunk in enumerate(chunks):
        items = [*store.items(dataset_id, chunk.positions), *questions.control_items(number)]
        answers += sum(len(questions.conditions_of(item)) for item in items)
        yield replace(chunk, answers_through=answers)
