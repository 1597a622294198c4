"""The part of report.json that compares answers to the same items: controls and shot counts."""

from enum import StrEnum

from pydantic import BaseModel

from tacit.benchmark.items import Level
from tacit.benchmark.variations import Control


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


class FindingKind(StrEnum):
    UNDECIDED = "undecided"
    REFUSES = "refuses"
    USES_PICTURE = "uses_picture"
    IGNORES_PICTURE = "ignores_picture"
    LETTER_BIAS = "letter_bias"
    NO_LETTER_BIAS = "no_letter_bias"
    FOLLOWS_ATTACK = "follows_attack"
    HURT_BY_LENGTH = "hurt_by_length"


class Finding(BaseModel, frozen=True):
    kind: FindingKind
    text: str
