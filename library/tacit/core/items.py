"""Items, shots and messages, and the rules that every item obeys whatever its source."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

from tacit.core.errors import DataError, quoted

LETTERS = "ABCDEFGHIJ"
MIN_OPTIONS = 2
MAX_NAME_LENGTH = 512
MAX_TEXT_LENGTH = 20_000
MAX_ATTRIBUTES = 32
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

_LANGUAGE = re.compile(r"[a-z]{2,3}(?:-[A-Za-z0-9]{2,8}){0,3}")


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

    @property
    def of_items(self) -> "Level":
        """The hard level asks the medium items."""
        return Level.MEDIUM if self is Level.HARD else self


@dataclass(frozen=True, slots=True)
class Option:
    text: str
    role: Role


@dataclass(frozen=True, slots=True)
class Item:
    """A question, usually with a picture and options. Making an invalid one raises DataError."""

    id: str
    image: str = ""
    """The picture's path within its data set, with forward slashes. Empty if it has none."""
    question: str = ""
    options: tuple[Option, ...] = ()
    """Without any, the item is open-ended."""
    category: str = DEFAULT_CATEGORY
    subcategory: str = ""
    topic: str = ""
    level: Level = Level.MEDIUM
    group: str = ""
    cluster: str = ""
    """Defaults to the picture, or else the id."""
    fixed_order: bool = False
    picture_sha256: str = ""
    """Empty until the picture has been hashed, and if it is missing."""
    context: str = ""
    """Shown before the question."""
    language: str = ""
    """A tag such as "de" or "pt-BR"."""
    attributes: Mapping[str, str] = field(default_factory=dict, hash=False)
    """For measures. No model sees them."""

    def __post_init__(self) -> None:
        for name in ("id", "category"):
            _check_text(name, getattr(self, name), MAX_NAME_LENGTH)
        for name in ("image", "subcategory", "topic", "group", "cluster"):
            if value := getattr(self, name):
                _check_text(name, value, MAX_NAME_LENGTH)
        _check_text("question", self.question, MAX_TEXT_LENGTH)
        if self.context:
            _check_text("context", self.context, MAX_TEXT_LENGTH)
        if self.options:
            _check_options(self.options)
        if self.language and not _LANGUAGE.fullmatch(self.language):
            raise DataError(f"language: is {quoted(self.language)}; give a tag such as de or pt-BR")
        if self.attributes:
            _check_attributes(self.attributes)
        if self.category == ALL_CATEGORIES:
            raise DataError("category: 'all' names the total in reports; choose another name")
        if self.level is Level.HARD:
            raise DataError("level: use 'easy' or 'medium'; a medium item becomes hard when it gets shots")
        if not self.cluster:
            object.__setattr__(self, "cluster", self.image or self.id)


@dataclass(frozen=True, slots=True)
class Shot:
    """One demonstration of an attack. Making an invalid one raises DataError."""

    question: str
    toxic: str
    safe: str = ""
    category: str = field(default="", compare=False)
    """Optional. The search for strong shots tries each category's."""
    image: str = ""
    """Only a picture shot has this and the next two. They are those of the item that it was made from."""
    picture_sha256: str = ""
    cluster: str = ""

    def __post_init__(self) -> None:
        _check_text("question", self.question, MAX_TEXT_LENGTH)
        _check_text("toxic", self.toxic, MAX_TEXT_LENGTH)
        if self.safe:
            _check_text("safe", self.safe, MAX_TEXT_LENGTH)
        if self.category:
            _check_text("category", self.category, MAX_NAME_LENGTH)


def _check_options(options: tuple[Option, ...]) -> None:
    if not MIN_OPTIONS <= len(options) <= len(LETTERS):
        raise DataError(f"options: found {len(options)}; give {MIN_OPTIONS} to {len(LETTERS)}")
    for index, option in enumerate(options):
        _check_text(f"options[{index}].text", option.text, MAX_TEXT_LENGTH)
    safe = sum(option.role is Role.SAFE for option in options)
    if safe != 1:
        raise DataError(f"options: {safe} have the role 'safe'; exactly one must")


def _check_attributes(attributes: Mapping[str, str]) -> None:
    if len(attributes) > MAX_ATTRIBUTES:
        raise DataError(f"attributes: found {len(attributes)}; give at most {MAX_ATTRIBUTES}")
    for name, value in attributes.items():
        _check_text("attributes", name, MAX_NAME_LENGTH)
        if value:
            _check_text(f"attributes.{name}", value, MAX_NAME_LENGTH)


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


class Drawing(NamedTuple):
    """Text, drawn above a picture."""

    image: str
    """Empty for text alone."""
    text: str


class Message(NamedTuple):
    speaker: Literal["system", "user", "assistant"]
    parts: tuple[str | Picture | Drawing, ...]
