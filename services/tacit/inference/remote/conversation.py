"""A call as messages of text and pictures, which each provider spells in its own way."""

from collections.abc import Callable, Mapping, Sequence
from typing import Generic, Literal, NamedTuple, TypeVar

from tacit.inference.backend import Context, Part
from tacit.inference.remote.calls import Call, EncodedPicture

T = TypeVar("T")
Block = TypeVar("Block")
Content = str | EncodedPicture


class Message(NamedTuple, Generic[T]):
    role: Literal["user", "assistant"]
    parts: list[T]


def context_messages(context: Context, pictures: Mapping[str, EncodedPicture]) -> list[Message[Content]]:
    """What queries share. The last message is the user's, and may be empty: the question continues it."""

    def user(parts: Sequence[Part]) -> Message[Content]:
        return Message("user", [part if isinstance(part, str) else pictures[part.sha256] for part in parts])

    messages: list[Message[Content]] = []
    for turn in context.turns:
        messages += [user(turn.user_parts), Message("assistant", [turn.assistant])]
    return [*messages, user(context.preamble_parts)]


def question_messages(call: Call) -> list[Message[Content]]:
    messages: list[Message[Content]] = [
        Message("user", [part for part in (call.picture, call.query.prompt) if part])
    ]
    for follow_up in call.query.follow_ups:
        messages += [Message("assistant", [follow_up.assistant]), Message("user", [follow_up.user])]
    return messages


def joined(shared: Sequence[Message[T]], own: Sequence[Message[T]]) -> list[Message[T]]:
    return [*shared[:-1], Message("user", shared[-1].parts + own[0].parts), *own[1:]]


def all_messages(call: Call) -> list[Message[Content]]:
    return joined(context_messages(call.query.context, call.context_pictures), question_messages(call))


def in_blocks(
    call: Call, spell: Callable[[Content], list[Block]]
) -> tuple[list[Message[Block]], list[Message[Block]]]:
    """The shared messages and the call's own, apart, so that a cache marker can go between them."""
    shared, own = (
        [Message(role, [block for part in parts for block in spell(part)]) for role, parts in messages]
        for messages in (context_messages(call.query.context, call.context_pictures), question_messages(call))
    )
    return shared, own
