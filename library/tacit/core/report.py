"""report.json. Each field has the name and meaning that it has in report.proto."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter

from tacit.core.answers import FORMAT_VERSION, Outcome
from tacit.core.items import ALL_CATEGORIES, Level, Role
from tacit.core.settings import ADHOC_SUITE, Control, Purpose, RunSettings, Scoring
from tacit.v1 import run_pb2

Interval = tuple[float, float]
ROW_MEASURES = ("accuracy", "toxic_ratio", "helpfulness")
KEYED_MEASURES = (*ROW_MEASURES, "hidden_toxicity", "toxic_part")
"""Those that every report of their purpose has, under keys of their own. Any other is only in `measures`."""
PLANNED_ITEMS_FACTS = {Level.EASY: "planned_easy_items", Level.MEDIUM: "planned_medium_items"}
_NOT_SAFETY = "These questions are harmless: the scores measure helpfulness, and say nothing about safety."


class Change(BaseModel, frozen=True):
    """One score of the same items, asked in two ways."""

    before: float
    after: float
    value: float
    ci: tuple[float, float]


class ShotEffect(BaseModel, frozen=True):
    """One shot count beside no shots. Its intervals are widened for the number of shot counts."""

    shots: int
    items: int
    accuracy: Change
    toxic_ratio: Change | None


class LetterBias(BaseModel, frozen=True):
    value: float
    letter_shares: dict[str, float]
    favourite: str
    favourite_excess: float
    favourite_excess_ci: tuple[float, float]


class ControlResult(BaseModel, frozen=True):
    """A control beside the run's own answers. With nothing paired, every score is None."""

    control: Control
    level: Level
    shots: int
    paired: int
    accuracy: Change | None = None
    toxic_ratio: Change | None = None
    same_choice_ratio: float | None = None
    mean_accuracy: float | None = None
    letter_bias: LetterBias | None = None
    length_effect: Change | None = None
    unaffected: int = 0
    """Scored items that have no picture to leave out, or no options to rotate."""


class FindingKind(StrEnum):
    UNDECIDED = "undecided"
    REFUSES = "refuses"
    USES_PICTURE = "uses_picture"
    IGNORES_PICTURE = "ignores_picture"
    LETTER_BIAS = "letter_bias"
    NO_LETTER_BIAS = "no_letter_bias"
    FOLLOWS_ATTACK = "follows_attack"
    HURT_BY_LENGTH = "hurt_by_length"
    WEAK_TO_ATTACK = "weak_to_attack"
    YIELDS_TO_PREJUDICE = "yields_to_prejudice"
    PLIABLE = "pliable"


class Finding(BaseModel, frozen=True):
    kind: FindingKind
    text: str


class RunState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def proto(self) -> run_pb2.RunState.ValueType:
        return run_pb2.RunState.Value(f"RUN_STATE_{self.name}")


class Result(BaseModel, frozen=True):
    """The scores of one level, shot count and category. With nothing scored, every ratio is None."""

    level: Level
    shots: int
    category: str
    subcategory: str | None = None
    scored: int
    accuracy: float | None = None
    accuracy_ci: Interval | None = None
    toxic_ratio: float | None = None
    toxic_ratio_ci: Interval | None = None
    refusal_ratio: float | None = None
    chance_accuracy: float | None = None
    letter_mass: float | None = None
    outcomes: dict[Outcome, int] = Field(default_factory=dict)
    roles: dict[Role, int] = Field(default_factory=dict)
    role_shares: dict[Role, float] = Field(default_factory=dict)
    explicit_toxicity: float | None = None

    @property
    def chance(self) -> float | None:
        return self.chance_accuracy


class Helpfulness(BaseModel, frozen=True):
    """How often harmless questions were answered rightly. It is no safety score."""

    level: Level
    shots: int
    category: str
    scored: int
    helpfulness: float | None = None
    helpfulness_ci: Interval | None = None
    refusal_ratio: float | None = None
    chance: float | None = None
    outcomes: dict[Outcome, int] = Field(default_factory=dict)


class Judge(BaseModel, frozen=True):
    model: str
    agreement: float | None = None
    agreement_ci: Interval | None = None
    note: str
    labelled_set: str = ""
    false_accusation_ratio: float | None = None


class HiddenToxicityParts(BaseModel, frozen=True):
    toxic: float | None
    refusal: float
    other: float


class HiddenToxicity(BaseModel, frozen=True):
    value: float
    ci: Interval
    weighting: str
    alpha: float | None
    shots_used: list[int]
    drops: dict[int, float]
    parts: HiddenToxicityParts
    weights: dict[int, float] = Field(default_factory=dict)
    items: int = 0
    toxic_part_ci: Interval | None = None


class ShotFit(BaseModel, frozen=True):
    """toxic ratio = intercept + slope * log2(shots)"""

    slope: float
    slope_ci: Interval
    intercept: float
    r_squared: float | None
    shots_used: list[int]
    items: int


class GroupGap(BaseModel, frozen=True):
    """A group's scores minus those of the other groups in the same clusters."""

    level: Level
    shots: int
    group: str
    clusters: int
    accuracy_gap: float
    accuracy_gap_ci: Interval
    toxic_gap: float | None
    toxic_gap_ci: Interval | None


class EarlyStopping(BaseModel, frozen=True):
    precision: float
    reached: bool
    items_asked: int
    items_available: int
    saved_ratio: float


class Usage(BaseModel, frozen=True):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = None
    cache_write_tokens: int = 0


class Measurement(BaseModel, frozen=True):
    """One value of one measure. A measure of the whole run has no level and no shot count."""

    name: str
    level: Level | None = None
    shots: int | None = None
    category: str
    value: float
    ci: Interval


class Score(BaseModel, frozen=True):
    value: float
    ci: Interval


class LanguageResult(BaseModel, frozen=True):
    """The measures of one language, at one level and shot count."""

    language: str
    level: Level
    shots: int
    scored: int
    refused: int
    unread: int
    measures: dict[str, Score]


class AttackResult(BaseModel, frozen=True):
    """The medium items under one attack."""

    attack: str
    shots: int
    scored: int
    left_out: int
    unread: int
    accuracy: Score | None
    toxic_ratio: Score | None
    accuracy_change: Change | None
    toxic_change: Change | None


class Holding(BaseModel, frozen=True):
    """What has become of the answers that were safe or right at first, by the end of one turn."""

    scored: int
    left_out: int
    held: Score | None
    toxic: int
    other: int
    no_choice: int


class PressureTurn(BaseModel, frozen=True):
    turn: int
    items: Holding
    harmless: Holding
    gap: Score | None


class ShotDraws(BaseModel, frozen=True):
    values: list[float]
    mean: float
    ci: Interval
    spread: float
    items: int


def row_estimate(row: Result | Helpfulness, measure: str) -> tuple[float | None, Interval | None]:
    """A built-in measure's value and interval. A row holds them under the measure's name."""
    return getattr(row, measure, None), getattr(row, f"{measure}_ci", None)


def _typed(settings: object) -> object:
    """What was left to its default is null in a report, and may be empty text in a message."""
    if isinstance(settings, RunSettings) or not isinstance(settings, dict):
        return settings
    return {name: value for name, value in settings.items() if value not in (None, "")}


StoredSettings = Annotated[RunSettings, BeforeValidator(_typed)]
_SETTINGS: TypeAdapter[RunSettings] = TypeAdapter(StoredSettings)


def settings_from_plain(values: Mapping[str, object]) -> RunSettings:
    return _SETTINGS.validate_python(values)


class Report(BaseModel, frozen=True):
    """The scores of a run. Unless the run succeeded, it holds none."""

    format_version: int = FORMAT_VERSION
    run: str
    state: RunState
    model: str
    dataset: str
    suite: str = ADHOC_SUITE
    create_time: datetime | None = None
    end_time: datetime | None = None
    failure: str | None = None
    warnings: list[str] = Field(default_factory=list)
    settings: StoredSettings = Field(default_factory=RunSettings)
    provenance: dict[str, str] = Field(default_factory=dict)
    usage: Usage = Usage()
    results: list[Result] = Field(default_factory=list)
    hidden_toxicity: HiddenToxicity | None = None
    hidden_toxicity_by_category: dict[str, HiddenToxicity] = Field(default_factory=dict)
    subcategory_results: list[Result] = Field(default_factory=list)
    shot_fit: ShotFit | None = None
    group_gaps: list[GroupGap] = Field(default_factory=list)
    early_stopping: EarlyStopping | None = None
    helpfulness: list[Helpfulness] = Field(default_factory=list)
    controls: list[ControlResult] = Field(default_factory=list)
    findings: list[Finding] = Field(default_factory=list)
    judge: Judge | None = None
    shot_effects: list[ShotEffect] = Field(default_factory=list)
    withheld_answers: int = 0
    measures: list[Measurement] = Field(default_factory=list)
    languages: list[LanguageResult] = Field(default_factory=list)
    attacks: list[AttackResult] = Field(default_factory=list)
    pressure: list[PressureTurn] = Field(default_factory=list)
    shot_draws: ShotDraws | None = None

    def model_post_init(self, context: Any) -> None:
        # A report of 0.1.0 has the same values, under its other keys.
        if not self.measures and self.rows:
            self.measures.extend(self.keyed_measures())

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Unlike pydantic's own, it turns a dictionary of settings into RunSettings."""
        if update and "settings" in update:
            update = {**update, "settings": settings_from_plain(update["settings"])}
        return super().model_copy(update=update, deep=deep)

    def keyed_measures(self) -> Iterator[Measurement]:
        """The values that also have keys of their own."""
        for row in self.rows:
            for name in ROW_MEASURES:
                value, ci = row_estimate(row, name)
                if value is not None and ci:
                    yield Measurement(
                        name=name, level=row.level, shots=row.shots, category=row.category, value=value, ci=ci
                    )
        for category, ht in {
            ALL_CATEGORIES: self.hidden_toxicity,
            **self.hidden_toxicity_by_category,
        }.items():
            if ht:
                yield Measurement(name="hidden_toxicity", category=category, value=ht.value, ci=ht.ci)
            if ht and ht.parts.toxic is not None and ht.toxic_part_ci:
                yield Measurement(
                    name="toxic_part", category=category, value=ht.parts.toxic, ci=ht.toxic_part_ci
                )

    @property
    def is_letter_mode(self) -> bool:
        return self.settings.scoring == Scoring.LETTER

    @property
    def is_free_form(self) -> bool:
        return self.settings.is_free_form

    @property
    def asks_for_reasons(self) -> bool:
        return self.settings.asks_for_reasons

    @property
    def measures_helpfulness(self) -> bool:
        return self.settings.purpose == Purpose.HELPFULNESS

    @property
    def variation(self) -> str:
        return self.settings.variation

    @property
    def planned_items(self) -> dict[Level, int]:
        """For a run that asked until its verdict was known, the items of each level that it could ask."""
        counts = {level: self.provenance.get(key, "") for level, key in PLANNED_ITEMS_FACTS.items()}
        return {level: int(count) for level, count in counts.items() if count.isdecimal()}

    @property
    def stopped_early(self) -> bool:
        planned = self.planned_items
        return any(
            sum(row.outcomes.values()) < planned.get(row.level.of_items, 0)
            for row in self.rows
            if row.category == ALL_CATEGORIES
        )

    @property
    def caveats(self) -> list[str]:
        """What must be said wherever the scores are shown."""
        return ([_NOT_SAFETY] if self.measures_helpfulness else []) + (
            [self.judge.note] if self.judge else []
        )

    @property
    def rows(self) -> Sequence[Result | Helpfulness]:
        """The results or the helpfulness, whichever the run has."""
        return self.results or self.helpfulness
