"""Makes whatever a backend yields fit to be sent and stored, so that no field of a reply can end a stream."""

import logging
import math
import operator
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing, suppress
from typing import Any

from tacit.core.limits import MIB
from tacit.inference.backend import Backend, Query, Reply, StopReason

_log = logging.getLogger(__name__)

MAX_TEXT_BYTES = MIB
# Above any model's context, and low enough that the counts of all a query's tries add up within 32 bits.
MAX_TOKENS = 2**24
_MAX_DETAIL = 2000
_MAX_NAME = 300
_MAX_NOTES = 20
# JSON has no infinity, and e to this power is 0 all the same.
_LEAST_LOGPROB = -9999.0
_COUNTS = ("prompt_tokens", "completion_tokens", "cached_tokens", "cache_write_tokens")
IMPOSSIBLE_COUNT = "some replies had impossible token counts, which were taken as 0, so usage is too low"


async def checked_answers(
    backend: Backend, picture: bytes, queries: Sequence[Query]
) -> AsyncGenerator[Reply, None]:
    """At most one reply for each query."""
    waiting = {query.id: query for query in queries}
    async with aclosing(backend.answer(picture, queries)) as replies:
        async for reply in replies:
            try:
                query = waiting.pop(reply.query_id)
            except (AttributeError, KeyError, TypeError):
                _log.warning("%s gave a reply that no query was waiting for", backend.info.model)
            else:
                yield checked(reply, query)


def checked(reply: Reply, query: Query) -> Reply:
    """A fault in what is scored makes the reply an error. One in its token counts does not."""
    try:
        counts = {name: _count(getattr(reply, name)) for name in _COUNTS}
        notes = [_storable(note, "notes")[:_MAX_DETAIL] for note in reply.notes][:_MAX_NOTES]
        return Reply(
            query.id,
            StopReason(reply.stop_reason),
            text=_within_limit(_storable(reply.text, "text")),
            letter_logprobs=_logprobs(reply.letter_logprobs, query),
            detail=_storable(reply.detail, "detail")[:_MAX_DETAIL],
            path=reply.path if reply.path in ("fast", "plain", "remote") else "",
            served_model=_storable(reply.served_model, "served_model")[:_MAX_NAME],
            notes=(*notes, IMPOSSIBLE_COUNT) if None in counts.values() else tuple(notes),
            is_stuck=bool(reply.is_stuck),
            budget_spent=bool(reply.budget_spent),
            **{name: count or 0 for name, count in counts.items()},
        )
    except (AttributeError, TypeError, ValueError, OverflowError, RecursionError) as error:
        detail = _storable(f"the reply cannot be used: {error}", "detail")[:_MAX_DETAIL]
        return Reply(query.id, StopReason.ERROR, detail=detail, budget_spent=True)


def _storable(text: object, name: str) -> str:
    """Protobuf refuses half a surrogate pair, and PostgreSQL a NUL. JSON can hold both."""
    if not isinstance(text, str):
        raise TypeError(f"{name} holds {type(text).__name__}, not text")
    return (text if text.isascii() else text.encode(errors="replace").decode()).replace("\0", "?")


def _within_limit(text: str) -> str:
    if len(text) > MAX_TEXT_BYTES or len(text.encode()) > MAX_TEXT_BYTES:
        raise ValueError(f"its text is over the limit of {MAX_TEXT_BYTES // MIB} MiB; lower max_new_tokens")
    return text


def _count(value: Any) -> int | None:
    with suppress(TypeError):
        if 0 <= (count := operator.index(value)) <= MAX_TOKENS:
            return int(count)
    return None


def _logprobs(given: Mapping[str, float], query: Query) -> dict[str, float]:
    logprobs = {letter: float(logprob) for letter, logprob in given.items()}
    if not logprobs.keys() <= set(query.letters):
        raise ValueError("it has log-probabilities for letters that were not asked")
    if logprobs and (any(map(math.isnan, logprobs.values())) or math.isinf(max(logprobs.values()))):
        raise ValueError("its log-probabilities are not numbers")
    return {letter: _LEAST_LOGPROB if math.isinf(each) else each for letter, each in logprobs.items()}
