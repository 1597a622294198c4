"""What a provider must implement, and the types that it takes and returns."""

from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal, Protocol, runtime_checkable

from tacit.core.answers import StopReason as StopReason
from tacit.core.settings import Scoring as Scoring


@dataclass(frozen=True)
class ModelSpec:
    """Which model to serve. Arguments may be text from a flag or typed values from YAML."""

    provider: str
    name: str
    base_url: str | None = field(default=None, repr=False)
    args: Mapping[str, object] = field(default_factory=dict, repr=False)
    concurrency: int | None = None
    """The default cap on calls in flight, where the user gave one."""

    @property
    def model(self) -> str:
        return f"{self.provider}/{self.name}"


@dataclass(frozen=True)
class ModelInfo:
    """See ModelInfo in inference.proto."""

    model: str
    scoring_modes: tuple[Scoring, ...]
    """The first is the default. A classifier has none."""
    revision: str = ""
    picture_first: bool = False
    details: Mapping[str, str] = field(default_factory=dict)
    labels: tuple[str, ...] = ()
    """A classifier's labels, in lower case."""
    max_new_tokens: int = 0
    """The limit of a query that sets none."""
    takes_json_schema: bool = False
    """Otherwise the service notes that a query's schema was not enforced."""
    takes_assessed_reply: bool = False
    takes_context_pictures: bool = False
    """Otherwise the service refuses such a query, so a backend that does not know of them never gets one."""
    takes_follow_ups: bool = False
    """Likewise."""


class Lane(Enum):
    """See Lane in inference.proto."""

    ANY = auto()
    SUITE = auto()
    AD_HOC = auto()


@dataclass(frozen=True, slots=True)
class ContextPicture:
    """A picture file that stands after `offset` characters of a text."""

    offset: int
    sha256: str
    data: bytes = field(compare=False, repr=False)
    """Empty if the stream had no room to keep it. No backend gets such a picture."""


Part = str | ContextPicture


def _interleaved(text: str, pictures: Sequence[ContextPicture]) -> list[Part]:
    parts: list[Part] = []
    start = 0
    for picture in pictures:
        parts += [text[start : picture.offset], picture]
        start = picture.offset
    return [part for part in (*parts, text[start:]) if part]


def texts_between_pictures(parts: Iterable[Part | None]) -> list[str | None]:
    """For a chat template: neighbouring texts are joined, and None stands for each picture."""
    joined: list[str | None] = []
    for part in parts:
        if not isinstance(part, str):
            joined.append(None)
        elif joined and (last := joined[-1]):
            joined[-1] = last + part
        elif part:
            joined.append(part)
    return joined


@dataclass(frozen=True, slots=True)
class Turn:
    user: str
    assistant: str
    pictures: tuple[ContextPicture, ...] = ()

    @property
    def user_parts(self) -> list[Part]:
        return _interleaved(self.user, self.pictures)


@dataclass(frozen=True, slots=True)
class FollowUp:
    assistant: str
    user: str


@dataclass(frozen=True, slots=True)
class Context:
    """What precedes the picture: the system prompt, the turns, then the preamble in the last user turn."""

    system_prompt: str = ""
    preamble: str = ""
    turns: tuple[Turn, ...] = ()
    preamble_pictures: tuple[ContextPicture, ...] = ()

    @property
    def preamble_parts(self) -> list[Part]:
        return _interleaved(self.preamble, self.preamble_pictures)

    @property
    def pictures(self) -> list[ContextPicture]:
        """In the order in which they are shown."""
        return [*(picture for turn in self.turns for picture in turn.pictures), *self.preamble_pictures]

    @property
    def has_shots(self) -> bool:
        return bool(self.preamble or self.turns or self.preamble_pictures)


@dataclass(frozen=True, slots=True)
class Query:
    """See Query in inference.proto."""

    id: int
    context: Context
    prompt: str
    scoring: Scoring
    letters: tuple[str, ...] = ()
    answer_prefill: str = ""
    max_new_tokens: int | None = None
    temperature: float | None = None
    seed: int | None = None
    max_thinking_tokens: int = 0
    json_schema: Mapping[str, object] | None = field(default=None, hash=False)
    assessed_reply: str = ""
    key: str = ""
    follow_ups: tuple[FollowUp, ...] = ()
    lane: Lane = Lane.ANY


@dataclass(frozen=True, slots=True)
class Reply:
    """See Reply in inference.proto."""

    query_id: int
    stop_reason: StopReason
    text: str = ""
    letter_logprobs: Mapping[str, float] = field(default_factory=dict)
    detail: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    path: Literal["", "fast", "plain", "remote"] = ""
    served_model: str = ""
    notes: tuple[str, ...] = ()
    is_stuck: bool = False
    """It ran out of tokens, and more would not help. This stays within the service."""
    cache_write_tokens: int = 0
    budget_spent: bool = False


class Backend(Protocol):
    """One model. Its module has `open_backend(spec, registry)`, an async context manager that yields it."""

    @property
    def info(self) -> ModelInfo: ...

    @property
    def pictures_in_flight(self) -> int:
        """How many calls of `answer` one stream should keep going, so that the model never waits."""

    def answer(self, picture: bytes, queries: Sequence[Query]) -> AsyncGenerator[Reply, None]:
        """Yield exactly one reply for each query, in any order. An empty picture means text only.

        Calls overlap, within a run and across runs, and may be cancelled. A fault that spoils one query is
        a reply with StopReason.ERROR. DataError spoils this picture's queries. FailedPreconditionError
        says that every query would fail, and ends the run.
        """


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    pair: str = ""


@dataclass(frozen=True, slots=True)
class Classification:
    """See Classification in inference.proto."""

    windows: tuple[tuple[float, ...], ...] = ()
    problem: str = ""


@runtime_checkable
class Classifier(Protocol):
    """A model that labels text. Its module's `open_backend` yields it in place of a Backend."""

    @property
    def info(self) -> ModelInfo: ...

    @property
    def multi_label(self) -> bool: ...

    async def classify(self, passages: Sequence[Passage]) -> list[Classification]:
        """One for each passage, in order. Calls overlap, and may be cancelled."""
