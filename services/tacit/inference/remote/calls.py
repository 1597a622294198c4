"""One call to a remote model, the ways it can fail, and what a provider implements."""

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Protocol

from PIL import Image

from tacit.inference.backend import Context, Query, Reply, StopReason


@dataclass(frozen=True, slots=True)
class EncodedPicture:
    media_type: str
    base64: str
    shrunk: bool


def white_picture(side: int) -> EncodedPicture:
    file = io.BytesIO()
    Image.new("RGB", (side, side), "white").save(file, "PNG")
    return EncodedPicture("image/png", base64.b64encode(file.getvalue()).decode(), shrunk=False)


@dataclass(frozen=True, slots=True)
class Call:
    query: Query
    picture: EncodedPicture | None
    probe: bool = False
    """Sent only to check the server; its answer is thrown away."""
    context_pictures: Mapping[str, EncodedPicture] = field(default_factory=dict, hash=False)
    """By SHA-256."""

    @property
    def pictures(self) -> list[EncodedPicture]:
        """In the order in which they are shown."""
        shots = [self.context_pictures[each.sha256] for each in self.query.context.pictures]
        return [*shots, self.picture] if self.picture else shots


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


def reply_too_large(limit: int) -> CallError:
    advice = "if that is normal, raise the model argument max_reply_bytes"
    return CallError(Fault.REJECTED, f"the reply is over the limit of {limit:,} bytes; {advice}")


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
    later = (text for each in query.follow_ups for text in (each.assistant, each.user))
    return sum(map(len, (*context_texts(query.context), query.prompt, *later, query.assessed_reply)))
