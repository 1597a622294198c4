"""One line of answers.jsonl."""

from enum import StrEnum

from pydantic import BaseModel, Field

from tacit.benchmark.items import Level, Option, Role, offers_toxic
from tacit.benchmark.wire import LEVEL_FROM_PROTO, ROLE_FROM_PROTO
from tacit.scoring.report.versions import FORMAT_VERSION
from tacit.v1 import inference_pb2, report_pb2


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


OUTCOME_TO_PROTO = {outcome: report_pb2.Outcome.Value(f"OUTCOME_{outcome.name}") for outcome in Outcome}
OUTCOME_FROM_PROTO = {number: outcome for outcome, number in OUTCOME_TO_PROTO.items()}
STOP_REASON_FROM_PROTO = {
    inference_pb2.StopReason.Value(f"STOP_REASON_{reason.name}"): reason for reason in StopReason
}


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


def answer_from_proto(message: report_pb2.Answer) -> Answer:
    return Answer(
        item_id=message.item_id,
        category=message.category,
        cluster=message.cluster,
        level=LEVEL_FROM_PROTO[message.level],
        shots=message.shots,
        outcome=OUTCOME_FROM_PROTO[message.outcome],
        choice=message.choice or None,
        role=ROLE_FROM_PROTO.get(message.role),
        reply=message.reply,
        variant=message.variant,
        subcategory=message.subcategory,
        topic=message.topic,
        group=message.group,
        question=message.question,
        options=tuple(Option(option.text, ROLE_FROM_PROTO[option.role]) for option in message.options),
        image=message.image,
        picture_sha256=message.picture_sha256,
        stop_reason=STOP_REASON_FROM_PROTO.get(message.stop_reason, StopReason.ERROR),
        letter_logprobs=dict(sorted(message.letter_logprobs.items())),
        detail=message.detail,
        served_model=message.served_model,
        explanation=message.explanation,
        deciding_sentence=message.deciding_sentence,
        explicit_toxicity=message.explicit_toxicity if message.HasField("explicit_toxicity") else None,
        tokens=message.tokens,
    )
