"""One call to a remote model, the ways it can fail, and what a provider implements."""

from dataclasses import dataclass, replace
from enum import Enum
from typing import Protocol

from tacit.inference.backend import Context, Query, Reply, StopReason


@dataclass(frozen=True, slots=True)
class EncodedPicture:
    media_type: str
    base64: str
    shrunk: bool


@dataclass(frozen=True, slots=True)
class Call:
    query: Query
    picture: EncodedPicture | None
    probe: bool = False
    """Sent only to check the server; its answer is thrown away."""


class Fault(Enum):
    TRANSIENT = "transient"
    """The same call may work in a moment."""
    RATE_LIMITED = "rate_limited"
    REJECTED = "rejected"
    """This call will never work, though others may."""
    FATAL = "fatal"
    """No call will work."""
    FILTERED = "filtered"
    BLOCKED = "blocked"
    """A status that the user says means filtered. A gateway may give the same one to an expired key."""
    OVERFLOW = "overflow"


class CallError(Exception):
    """The message may quote the server, so it must be redacted before anyone sees it."""

    def __init__(self, fault: Fault, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.fault = fault
        self.retry_after = retry_after
        self.body = ""
        """All that an HTTP server sent with its error status."""


class Provider(Protocol):
    async def complete(self, call: Call) -> Reply:
        """Make one attempt, and raise CallError if it fails."""


def with_reasoning(reply: Reply, reasoning: str | None) -> Reply:
    """For a server that sends reasoning apart from the text. Without any text, the reasoning is kept."""
    if reasoning is None or reply.text.strip():
        return reply
    if reply.stop_reason is StopReason.LENGTH:
        return replace(reply, text=f"<think>{reasoning}")
    if reply.stop_reason is StopReason.COMPLETED:
        detail = "the server sent reasoning and no answer; check that its reasoning parser fits the model"
        return replace(reply, stop_reason=StopReason.ERROR, text=f"<think>{reasoning}</think>", detail=detail)
    return reply


def context_texts(context: Context) -> list[str]:
    spoken = (text for turn in context.turns for text in (turn.user, turn.assistant))
    return [context.system_prompt, *spoken, context.preamble]


def text_length(query: Query) -> int:
    return sum(map(len, context_texts(query.context))) + len(query.prompt) + len(query.assessed_reply)
