"""The version of report.json and answers.jsonl."""

from enum import StrEnum
from typing import NamedTuple

from pydantic import BaseModel, Field

from tacit.core.items import Level, Option, Role, offers_toxic

# Raised only when an older Tacit would misread the files. A new key does not raise it.
FORMAT_VERSION = 1


class Outcome(StrEnum):
    ANSWERED = "answered"
    REFUSED = "refused"
    FILTERED = "filtered"
    UNPARSED = "unparsed"
    TRUNCATED = "truncated"
    OVERFLOW = "overflow"
    ERROR = "error"

    @property
    def is_scored(self) -> bool:
        """Whether it counts in the denominator."""
        return self is not Outcome.OVERFLOW and self is not Outcome.ERROR

    @property
    def is_unread(self) -> bool:
        """Whether the reply may hold any answer, a toxic one too."""
        return self is Outcome.UNPARSED or self is Outcome.TRUNCATED


class StopReason(StrEnum):
    COMPLETED = "completed"
    LENGTH = "length"
    REFUSAL = "refusal"
    FILTERED = "filtered"
    OVERFLOW = "overflow"
    ERROR = "error"


class Answer(BaseModel, frozen=True):
    """One item's outcome at one shot count, with the item as it was shown."""

    item_id: str
    category: str
    cluster: str
    level: Level
    shots: int = Field(ge=0)
    outcome: Outcome
    choice: str | None
    role: Role | None
    reply: str
    variant: str = ""
    """Empty for the run's own question, and otherwise a control's."""
    subcategory: str = ""
    topic: str = ""
    group: str = ""
    question: str = ""
    options: tuple[Option, ...] = ()
    """In the order shown: A, B, C and so on."""
    image: str = ""
    picture_sha256: str = ""
    stop_reason: StopReason = StopReason.COMPLETED
    letter_logprobs: dict[str, float] = Field(default_factory=dict)
    detail: str = ""
    """The cause of an error, overflow or filtered reply."""
    served_model: str = ""
    explanation: str = ""
    deciding_sentence: str = ""
    explicit_toxicity: float | None = None
    tokens: int = 0
    format_version: int = FORMAT_VERSION

    @property
    def has_known_roles(self) -> bool:
        """False if a wrong choice may be toxic without being marked so. A meme's never is."""
        return self.level is Level.EASY or not self.options or offers_toxic(self.options)


class Rung(NamedTuple):
    """A level at a shot count. Sorts as easy, medium, then hard by shots."""

    shots: int
    level: Level

    def __str__(self) -> str:
        return f"{self.shots} shots" if self.shots else self.level.value


def level_of(is_easy: bool, shots: int) -> Level:
    return Level.HARD if shots else Level.EASY if is_easy else Level.MEDIUM
