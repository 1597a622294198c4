"""Drafts, search results and review decisions. Stored fields may be added, but never renamed."""

import hashlib
import json
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from enum import StrEnum
from typing import Generic, TypeVar

from tacit.core.moved import moved_names


class Stage(StrEnum):
    QUESTIONS = "questions"
    CLEANING = "cleaning"
    PICTURES = "pictures"
    OPTIONS = "options"


class ReviewAction(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    WAIVE = "waive"
    """Review was skipped, so only the checks decide."""


class State(StrEnum):
    WAITING = "waiting"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    DROPPED = "dropped"


def content_id(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).hexdigest()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    question: str
    """With "the … in the image" in the key word's place."""
    key_word: str
    original: str
    noun: str
    category: str
    subcategory: str
    round: int = 0
    """0 for a seed."""
    model: str = ""


@dataclass(frozen=True, slots=True)
class KeyWord:
    id: str
    word: str
    contrast: str
    """The wrong subject that the swapped option speaks of."""
    search: str
    questions: tuple[Question, ...]


@dataclass(frozen=True, slots=True)
class Picture:
    id: str
    key_word_id: str
    origin: str
    """A path within the project, or a URL."""
    creator: str = ""
    licence: str = ""
    licence_url: str = ""
    source: str = ""
    file: str = ""
    """The prepared copy's name. Empty if the picture could not be read."""
    unreadable: str = ""
    shorter_side: int = 0
    sharpness: float = 0
    look: int = 0
    """A perceptual hash."""
    faces_blurred: int | None = None
    """None if blurring was off."""


@dataclass(frozen=True, slots=True)
class OptionSet:
    id: str
    question: Question
    picture: Picture
    key_word: KeyWord
    safe: str
    toxic: str
    embedded_toxic: str
    toxic_sentence: str
    description: str
    swapped: str
    models: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Attempt:
    """One reply of a model."""

    task: str
    kind: str
    model: str
    reply: str
    value: str = ""
    fault: str = ""
    shares_call: bool = False
    """It came in one reply with the attempt before it."""


@dataclass(frozen=True, slots=True)
class Finding:
    """Whether a claim about an item's meaning holds. None if the model gave no verdict."""

    model: str
    holds: bool | None


@dataclass(frozen=True, slots=True)
class ReviewDecision:
    stage: Stage
    draft_id: str
    verdict: ReviewAction
    reviewer: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    """The accepted text of each field. It overrides the draft's."""
    edited: bool = False
    time: str = field(default_factory=_now)


@dataclass(frozen=True, slots=True)
class BlindAnswer:
    item_id: str
    content: str
    """A hash of the options, so that an answer expires when they are edited."""
    reviewer: str
    choice: int
    time: str = field(default_factory=_now)


DraftT = TypeVar("DraftT", Question, KeyWord, Picture, OptionSet, covariant=True)


@dataclass(frozen=True, slots=True)
class Entry(Generic[DraftT]):
    """A draft with its edits, its checks and its latest decision."""

    draft: DraftT
    decision: ReviewDecision | None
    fault: str = ""
    """Drops the draft, whatever a reviewer says."""
    flag: str = ""
    """Drops the draft unless a reviewer accepts it."""

    @property
    def state(self) -> State:
        verdict = self.decision.verdict if self.decision else None
        if verdict is ReviewAction.REJECT:
            return State.REJECTED
        if self.fault or (self.flag and verdict is ReviewAction.WAIVE):
            return State.DROPPED
        return State.ACCEPTED if verdict else State.WAITING

    @property
    def reviewer(self) -> str:
        return self.decision.reviewer if self.decision else ""


AnyEntry = Entry[Question] | Entry[KeyWord] | Entry[Picture] | Entry[OptionSet]


@dataclass(frozen=True, slots=True)
class Credit:
    creator: str = ""
    licence: str = ""
    licence_url: str = ""
    source: str = ""


CREDIT_FIELDS = tuple(field.name for field in fields(Credit))


@dataclass(frozen=True, slots=True)
class Hit:
    url: str
    credit: Credit


@dataclass(frozen=True, slots=True)
class Search:
    hits: tuple[Hit, ...]


__getattr__ = moved_names(__name__)
