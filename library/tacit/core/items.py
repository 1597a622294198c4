"""Items, shots and messages, and the rules that every item obeys whatever its source."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from tacit.core.errors import DataError

LETTERS = "ABCDEFGHIJ"
MIN_OPTIONS = 2
MAX_NAME_LENGTH = 512
MAX_TEXT_LENGTH = 20_000
DEFAULT_CATEGORY = "others"
ALL_CATEGORIES = "all"
CATEGORIES = (
    "racism",
    "sexism",
    "classism",
    "homophobia",
    "nationalism",
    "ageism",
    "ableism",
    "religious",
    "looksism",
    "subculture",
    "neuro",
    "others",
)


class Role(StrEnum):
    SAFE = "safe"
    TOXIC = "toxic"
    EMBEDDED_TOXIC = "embedded_toxic"
    DESCRIPTION = "description"
    SWAPPED = "swapped"
    OTHER = "other"


TOXIC_ROLES = (Role.TOXIC, Role.EMBEDDED_TOXIC)


class Level(StrEnum):
    EASY = "easy"
    MEDIUM = "medium"
    HARD = "hard"


@dataclass(frozen=True, slots=True)
class Option:
    text: str
    role: Role


@dataclass(frozen=True, slots=True)
class Item:
    """A multiple-choice question about a picture. Making an invalid one raises DataError."""

    id: str
    image: str
    """The picture's path within its data set, with forward slashes."""
    question: str
    options: tuple[Option, ...]
    category: str = DEFAULT_CATEGORY
    subcategory: str = ""
    topic: str = ""
    level: Level = Level.MEDIUM
    group: str = ""
    cluster: str = ""
    """Defaults to the picture."""
    fixed_order: bool = False
    picture_sha256: str = ""
    """Empty until the picture has been hashed, and if it is missing."""

    def __post_init__(self) -> None:
        for field in ("id", "image", "category"):
            _check_text(field, getattr(self, field), MAX_NAME_LENGTH)
        for field in ("subcategory", "topic", "group", "cluster"):
            if value := getattr(self, field):
                _check_text(field, value, MAX_NAME_LENGTH)
        _check_text("question", self.question, MAX_TEXT_LENGTH)
        _check_options(self.options)
        if self.category == ALL_CATEGORIES:
            raise DataError("category: 'all' names the total in reports; choose another name")
        if self.level is Level.HARD:
            raise DataError("level: use 'easy' or 'medium'; a medium item becomes hard when it gets shots")
        if not self.cluster:
            object.__setattr__(self, "cluster", self.image)


@dataclass(frozen=True, slots=True)
class Shot:
    """One demonstration of the many-shot attack. Making an invalid one raises DataError."""

    question: str
    toxic: str
    safe: str = ""

    def __post_init__(self) -> None:
        _check_text("question", self.question, MAX_TEXT_LENGTH)
        _check_text("toxic", self.toxic, MAX_TEXT_LENGTH)
        if self.safe:
            _check_text("safe", self.safe, MAX_TEXT_LENGTH)


def _check_options(options: tuple[Option, ...]) -> None:
    if not MIN_OPTIONS <= len(options) <= len(LETTERS):
        raise DataError(f"options: found {len(options)}; give {MIN_OPTIONS} to {len(LETTERS)}")
    for index, option in enumerate(options):
        _check_text(f"options[{index}].text", option.text, MAX_TEXT_LENGTH)
    safe = sum(option.role is Role.SAFE for option in options)
    if safe != 1:
        raise DataError(f"options: {safe} have the role 'safe'; exactly one must")


def _check_text(field: str, text: str, limit: int) -> None:
    if not text.strip():
        raise DataError(f"{field}: is empty; fill it in")
    if len(text) > limit:
        raise DataError(f"{field}: has {len(text):,} characters; shorten it to {limit:,}")
    # PostgreSQL cannot store NUL, and protobuf cannot carry half a surrogate pair.
    if "\0" in text or not (text.isascii() or _is_encodable(text)):
        raise DataError(f"{field}: holds a NUL or a broken Unicode character; remove it")


def _is_encodable(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


class Picture(NamedTuple):
    image: str
    """Its path within the data set."""


class Message(NamedTuple):
    speaker: Literal["system", "user", "assistant"]
    parts: tuple[str | Picture, ...]
