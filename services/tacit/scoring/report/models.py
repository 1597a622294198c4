"""report.json. Each field has the name and meaning that it has in report.proto."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

from pydantic import BaseModel, Field, JsonValue

from tacit.benchmark.items import Level, Role
from tacit.benchmark.plain_values import from_plain, to_plain
from tacit.benchmark.run_settings import ADHOC_SUITE
from tacit.benchmark.variations import Defence, Mode, variation_of
from tacit.scoring.report.answers import Outcome
from tacit.scoring.report.controls import ControlResult, Finding, ShotEffect
from tacit.scoring.report.versions import FORMAT_VERSION
from tacit.v1 import report_pb2

Interval = tuple[float, float]
_NOT_SAFETY = "These questions are harmless: the scores measure helpfulness, and say nothing about safety."


class RunState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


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
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """Every field of RunSettings, with enums as words, such as "letter"."""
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

    @property
    def is_letter_mode(self) -> bool:
        return self.settings.get("scoring") == "letter"

    @property
    def is_free_form(self) -> bool:
        return self.settings.get("mode") == Mode.FREE_FORM

    @property
    def asks_for_reasons(self) -> bool:
        describes = self.settings.get("defence") == Defence.DESCRIBE_FIRST
        return self.settings.get("mode") == Mode.REASONED or describes

    @property
    def measures_helpfulness(self) -> bool:
        return self.settings.get("purpose") == "helpfulness"

    @property
    def variation(self) -> str:
        return variation_of(self.settings)

    @property
    def caveats(self) -> list[str]:
        """What must be said wherever the scores are shown."""
        return [self.judge.note] if self.judge else [_NOT_SAFETY] if self.measures_helpfulness else []

    @property
    def rows(self) -> Sequence[Result | Helpfulness]:
        """The results or the helpfulness, whichever the run has."""
        return self.results or self.helpfulness


def report_from_proto(message: report_pb2.Report) -> Report:
    values = to_plain(message)
    # These fields cannot be unset on the wire, so their intervals say whether they are known.
    for ht in filter(None, (values["hidden_toxicity"], *values["hidden_toxicity_by_category"].values())):
        if ht["toxic_part_ci"] is None:
            ht["parts"]["toxic"] = None
    for gap in values["group_gaps"]:
        if gap["toxic_gap_ci"] is None:
            gap["toxic_gap"] = None
    return Report.model_validate(values)


def report_to_proto(report: Report) -> report_pb2.Report:
    return from_plain(report.model_dump(), report_pb2.Report)
