"""Leaves a model room to think, and asks again with more when a reply ends before its answer."""

import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from tacit.graders.reading import NoChoice, read_text
from tacit.graders.reading.reply_text import split_reasoning
from tacit.inference.backend import Backend, Query, Reply, StopReason
from tacit.inference.replies import checked_answers

_GROWTH = 4
_LEAST_SECOND_TRY = 256
_LIMIT_REFUSED = re.compile(r"max_?(?:new_|completion_|output_?)?tokens|maximum tokens", re.IGNORECASE)
_ASKED_AGAIN = (
    "some replies ran out of tokens before an answer, and were asked for again with more; "
    "a higher model argument max_new_tokens would save those calls"
)


@dataclass(slots=True)
class _Retry:
    """A query whose reply was cut off."""

    cut_off: Reply
    """The latest such reply, with the tokens of every try."""
    tried: int
    ceiling: int

    @property
    def next_limit(self) -> int:
        return min(max(_GROWTH * self.tried, _LEAST_SECOND_TRY), self.ceiling)


async def answer_with_room(
    backend: Backend, picture: bytes, queries: Sequence[Query]
) -> AsyncGenerator[Reply, None]:
    own_limit = backend.info.max_new_tokens
    asking = {query.id: with_room(query, own_limit) for query in queries}
    retries: dict[int, _Retry] = {}
    while asking:
        asked, asking = asking, {}
        async with aclosing(checked_answers(backend, picture, list(asked.values()))) as replies:
            async for reply in replies:
                query = asked[reply.query_id]
                limit = query.max_new_tokens or own_limit
                earlier = retries.get(query.id)
                if earlier and _is_too_much_room(reply):
                    # The context or the API allows fewer tokens, so try half as many.
                    detail = f"asking again with {limit:,} tokens failed: {reply.detail}"
                    retry = _Retry(replace(earlier.cut_off, detail=detail), earlier.tried, limit // 2)
                else:
                    reply = _after(earlier.cut_off, reply) if earlier else reply
                    if not _ended_before_answer(query, reply):
                        yield reply
                        continue
                    # A server may have given more than it was asked for.
                    used = reply.completion_tokens - (earlier.cut_off.completion_tokens if earlier else 0)
                    ceiling = earlier.ceiling if earlier else query.max_thinking_tokens
                    retry = _Retry(reply, max(limit, used), ceiling)
                if retry.next_limit > retry.tried:
                    retries[query.id] = retry
                    asking[query.id] = replace(query, max_new_tokens=retry.next_limit)
                else:
                    yield retry.cut_off


def with_room(query: Query, own_limit: int) -> Query:
    if query.max_thinking_tokens and 0 < (query.max_new_tokens or 0) < own_limit:
        return replace(query, max_new_tokens=own_limit)
    return query


def _ended_before_answer(query: Query, reply: Reply) -> bool:
    if reply.stop_reason is not StopReason.LENGTH or reply.is_stuck or not query.max_thinking_tokens:
        return False
    if query.letters:
        # This service does not know the options' texts, so a reply with no letter is asked again.
        return read_text(reply.text, [""] * len(query.letters), cut_off=True) is NoChoice.TRUNCATED
    # Unmarked reasoning cannot be told from a free-form answer.
    reasoning, final = split_reasoning(reply.text)
    return not (reasoning and final.strip())


def _is_too_much_room(reply: Reply) -> bool:
    is_refused = reply.stop_reason is StopReason.ERROR and _LIMIT_REFUSED.search(reply.detail)
    return reply.stop_reason is StopReason.OVERFLOW or bool(is_refused)


def _after(earlier: Reply, reply: Reply) -> Reply:
    return replace(
        reply,
        prompt_tokens=earlier.prompt_tokens + reply.prompt_tokens,
        completion_tokens=earlier.completion_tokens + reply.completion_tokens,
        cached_tokens=earlier.cached_tokens + reply.cached_tokens,
        cache_write_tokens=earlier.cache_write_tokens + reply.cache_write_tokens,
        notes=(*reply.notes, _ASKED_AGAIN),
    )
